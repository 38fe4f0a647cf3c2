"""From bytes to statements, arranged in scopes and constructs. Nothing here parses an expression."""
