"""The algorithms: arrays in, arrays out, with neither Orange nor Qt.

These modules trust their arguments; the layer above checks them.
"""
