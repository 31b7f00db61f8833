"""Training a model to give in one pass what search gives: an inference network (Tu, Pang and Gimpel, 2020)."""

from grammarc_runtime.teaching.teaching import Taught, teach

__all__ = ["Taught", "teach"]
