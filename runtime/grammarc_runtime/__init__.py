"""Enforce a grammarc constraint on a model's outputs, by nudging its weights, repairing or masking."""

from grammarc_runtime.backends.capabilities import GeneratesText, ScoresText, StepsTokens
from grammarc_runtime.backends.model import Model
from grammarc_runtime.backends.module import from_module
from grammarc_runtime.backends.tagger import Tagger
from grammarc_runtime.backends.vocabulary import Vocabulary
from grammarc_runtime.decoders.processor import MaskProcessor
from grammarc_runtime.enforcing import METHODS, default_batch_size, enforce
from grammarc_runtime.loading import from_pretrained, from_transformers
from grammarc_runtime.losses.semantic import best_valid
from grammarc_runtime.request import Request
from grammarc_runtime.result import Result, Step

__all__ = [
    "METHODS",
    "GeneratesText",
    "MaskProcessor",
    "Model",
    "Request",
    "Result",
    "ScoresText",
    "Step",
    "StepsTokens",
    "Tagger",
    "Vocabulary",
    "best_valid",
    "default_batch_size",
    "enforce",
    "from_module",
    "from_pretrained",
    "from_transformers",
]
