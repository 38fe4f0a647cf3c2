"""Fortran text to IR."""
