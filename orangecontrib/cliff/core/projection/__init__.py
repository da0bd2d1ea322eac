"""FastMap, with its search for pivots and its metrics."""
