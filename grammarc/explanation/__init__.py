"""Why an output is not valid: each independent fault, with its place."""
