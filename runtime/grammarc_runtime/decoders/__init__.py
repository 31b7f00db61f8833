"""Decoding and scoring, plain or masked, under each example's own weights."""
