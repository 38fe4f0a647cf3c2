"""The Fortran host: the user's source with calls in place of its regions and directives."""
