"""Scoring: pd and pf, and the sweep over reductions."""
