"""What an editor needs for `.cfg` specs: a lexer, and a language server."""
