"""The selection methods for tables that can only be read in batches, a pass at a time.

No result here depends on where the batches begin, or on the order in which they are done.
"""
