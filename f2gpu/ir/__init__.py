"""Frozen, typed nodes and the analyses over them."""
