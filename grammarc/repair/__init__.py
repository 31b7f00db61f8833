"""The least-errors search over a grammar intersected with an automaton."""
