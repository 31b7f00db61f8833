"""Finite automata over classes of symbols."""
