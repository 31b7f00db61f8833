"""Taggers that are trained against a structured energy, and answer in one forward pass. See docs/energy.md."""

from grammarc_runtime.energy.encoder import EncoderFeatures
from grammarc_runtime.energy.settings import Settings
from grammarc_runtime.energy.tagger import EnergyTagger, load
from grammarc_runtime.energy.training import Epoch, train
from grammarc_runtime.energy.vectors import VectorFeatures

__all__ = ["EncoderFeatures", "EnergyTagger", "Epoch", "Settings", "VectorFeatures", "load", "train"]
