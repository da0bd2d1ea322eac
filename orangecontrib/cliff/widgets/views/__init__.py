"""The main area of each widget."""
