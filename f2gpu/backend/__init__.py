"""IR to text: kernels, launchers, the Python host and the rewritten Fortran."""
