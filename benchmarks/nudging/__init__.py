"""Where nudging beats a search, and what it costs."""
