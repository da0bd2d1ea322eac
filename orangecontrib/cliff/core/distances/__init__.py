"""How far apart two rows are.

The formulas are in `plain` and `learned`. Both turn rows into `points`, between which
`pairwise` measures.
"""
