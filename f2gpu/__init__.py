"""Translate Fortran DO CONCURRENT loops and OpenACC regions into GPU kernels."""
