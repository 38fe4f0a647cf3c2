"""What generated code uses when it runs."""
