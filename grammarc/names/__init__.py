"""Reading an output by a grammar whose rules remember names, look them up in a catalogue, or must pass a check."""
