"""How far apart two rows are.

The formulas are in `plain` and `learned`. Both turn rows into `points`, with the statistics
that `encoding` and `scaling` fit. `missing` leaves a row's blanks out of either distance.
"""
