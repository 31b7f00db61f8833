"""Methods side by side: validity, conversion rate, accuracy and time."""

from grammarc_runtime.compare.metrics import METRICS
from grammarc_runtime.compare.running import DEFAULT_METHODS, Comparison, compare
from grammarc_runtime.compare.scoring import Row

__all__ = ["DEFAULT_METHODS", "METRICS", "Comparison", "Row", "compare"]
