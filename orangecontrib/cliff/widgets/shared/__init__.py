"""What the widgets share: background work, controls, plots and the wiring check."""
