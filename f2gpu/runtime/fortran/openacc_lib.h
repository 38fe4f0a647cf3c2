! This hides the compiler's file of the same name, whose routines know
! nothing of f2gpu's data. The compiler stops at the next line.
      f2gpu needs USE OPENACC in place of INCLUDE 'openacc_lib.h'
