"""Reading an output under several requirements at once: prefixes, token masks and export."""
