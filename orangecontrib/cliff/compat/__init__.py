"""Older saved formats, and every use of the names that Orange keeps private."""
