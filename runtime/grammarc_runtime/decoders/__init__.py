"""Decoding and scoring token by token, with or without a mask."""
