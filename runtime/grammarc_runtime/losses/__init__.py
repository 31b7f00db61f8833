"""Training losses made from a constraint."""

from grammarc_runtime.losses.policy import Policy
from grammarc_runtime.losses.repairing import RepairLoss
from grammarc_runtime.losses.semantic import SemanticLoss
from grammarc_runtime.losses.weighted import EnergyLoss, RiskLoss

__all__ = ["EnergyLoss", "Policy", "RepairLoss", "RiskLoss", "SemanticLoss"]
