"""Coverage, the method that chooses prototypes to serve the rows around them."""
