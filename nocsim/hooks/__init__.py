"""A user's own functions: naming, loading, compiling and calling them."""
