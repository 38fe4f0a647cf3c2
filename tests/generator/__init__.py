"""Random valid programs whose results do not depend on the order of parallel iterations."""
