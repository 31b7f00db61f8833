"""Training losses made from a constraint."""

from grammarc_runtime.losses.semantic import SemanticLoss, best_valid

__all__ = ["SemanticLoss", "best_valid"]
