"""Per-example changes to the weights: which weights move, and how the model comes to feel the change."""
