"""Measurements behind doc/benchmarks.md. Run each as ``python -m benchmarks.NAME``."""
