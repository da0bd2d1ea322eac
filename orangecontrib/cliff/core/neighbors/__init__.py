"""Blocks of nearby points, and the search for the nearest ones."""
