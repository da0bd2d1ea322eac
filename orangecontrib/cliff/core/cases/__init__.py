"""The case model: a few real rows, each with its own costs."""
