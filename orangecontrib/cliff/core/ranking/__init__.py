"""SBBR: cut features into ranges, count the classes in each range, and rank the ranges."""
