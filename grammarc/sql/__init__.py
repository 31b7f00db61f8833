"""What `sqlite()` needs: SQLite as the judge of a whole query, and the names that can be right in a part of one."""
