"""Finding and running compilers, and the cache of what they build."""
