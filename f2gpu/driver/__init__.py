"""The commands, the compiler wrapper and `load`."""
