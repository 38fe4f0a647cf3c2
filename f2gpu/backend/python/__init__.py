"""The Python host: the `__init__.py` of an output folder."""

from f2gpu.backend.python.package import render_python

__all__ = ["render_python"]
