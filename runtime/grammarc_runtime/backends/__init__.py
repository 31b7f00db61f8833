"""Back ends: models, by what they can do. See `capabilities`."""
