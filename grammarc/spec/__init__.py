"""What a spec says: its syntax tree, the `.cfg` syntax, and the readers of other formats."""
