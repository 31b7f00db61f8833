"""What a model's replies say, and whether a later answer keeps to it. Nothing here runs a model."""
