"""Requirements that would take a state for each subset, and so are kept beside the machine and not in it."""
