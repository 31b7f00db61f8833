"""Training losses made from a constraint."""

from grammarc_runtime.losses.repairing import RepairLoss
from grammarc_runtime.losses.semantic import SemanticLoss
from grammarc_runtime.losses.weighted import EnergyLoss, RiskLoss

__all__ = ["EnergyLoss", "RepairLoss", "RiskLoss", "SemanticLoss"]
