"""Reading an output from left to right: prefixes and samples."""
