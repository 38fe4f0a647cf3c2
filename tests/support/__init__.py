"""What tests share: building Fortran programs, comparing their output, and finding tools."""
