"""CLIFF kNN: a vote among prototypes, in one distance."""
