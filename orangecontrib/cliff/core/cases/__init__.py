"""All of the case model. `fitting` puts the stages together, and `mixture` is their result."""
