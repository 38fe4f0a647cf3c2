"""From bytes to statements, arranged in scopes and constructs. No expression is parsed here."""
