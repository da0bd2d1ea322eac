"""The algorithms. They take arrays and return arrays, and use neither Orange nor Qt.

They trust their arguments, which each front door checks with `arguments` first.
"""
