"""Enforce a grammarc constraint on a model's outputs, by nudging its weights, repairing or masking."""

from grammarc_runtime.backends.capabilities import GeneratesText, ScoresText, StepsTokens
from grammarc_runtime.backends.model import Model
from grammarc_runtime.backends.module import from_module
from grammarc_runtime.backends.server import from_server
from grammarc_runtime.backends.tagger import Tagger
from grammarc_runtime.backends.vocabulary import Vocabulary
from grammarc_runtime.conformance import check_conformance
from grammarc_runtime.decoders.processor import MaskProcessor
from grammarc_runtime.enforcing import METHODS, default_batch_size, enforce
from grammarc_runtime.loading import from_pretrained, from_transformers
from grammarc_runtime.losses.semantic import best_valid
from grammarc_runtime.replies import Reply, ServerError
from grammarc_runtime.request import Request, Sampling
from grammarc_runtime.result import Alternative, Result, Step
from grammarc_runtime.teaching import Taught, teach

__all__ = [
    "METHODS",
    "Alternative",
    "GeneratesText",
    "MaskProcessor",
    "Model",
    "Reply",
    "Request",
    "Result",
    "Sampling",
    "ScoresText",
    "ServerError",
    "Step",
    "StepsTokens",
    "Tagger",
    "Taught",
    "Vocabulary",
    "best_valid",
    "check_conformance",
    "default_batch_size",
    "enforce",
    "from_module",
    "from_pretrained",
    "from_server",
    "from_transformers",
    "teach",
]
