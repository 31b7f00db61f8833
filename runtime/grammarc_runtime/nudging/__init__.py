"""Weight nudging: which weights move, how examples keep their own, and the step rules."""
