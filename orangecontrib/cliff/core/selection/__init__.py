"""The ways to choose prototypes. `methods` lists them.

Coverage merges the `unique_rows`, and then chooses `predictors` if there is a target, or else
`medoids`.
"""
