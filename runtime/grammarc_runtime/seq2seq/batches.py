"""An earlier name of `grammarc_runtime.training.batches`, kept for the programs that import it."""

from grammarc_runtime.training.batches import length_batches, rate_schedule

__all__ = ["length_batches", "rate_schedule"]
