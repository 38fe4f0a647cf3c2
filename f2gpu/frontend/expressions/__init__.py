"""From syntax trees to typed expressions."""
