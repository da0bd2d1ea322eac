"""Classifying rows by the prototypes that are nearest to them."""
