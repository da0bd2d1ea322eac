"""Orange's Tables turned into the core's arrays, and back."""
