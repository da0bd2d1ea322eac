"""The ways to choose prototypes. `methods` lists them."""
