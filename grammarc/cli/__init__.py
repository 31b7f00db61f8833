"""The `grammarc` command. Each command has a file in `commands/`, and imports what is slow to load inside its body."""

from grammarc.cli.app import main

__all__ = ["main"]
