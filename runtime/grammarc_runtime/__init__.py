"""Enforce a grammarc constraint on a model's outputs.

Importing this package imports no torch, and neither does talking to a server. Each name that needs torch is imported
when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from grammarc_runtime.asynchronous import aenforce, aextract, astream, stream
from grammarc_runtime.capabilities import GeneratesText, ScoresText, StepsTokens, TakesBack
from grammarc_runtime.documents.extracting import extract
from grammarc_runtime.documents.items import Extraction, FailedStretch, Item
from grammarc_runtime.enforcing import METHODS, default_batch_size, enforce
from grammarc_runtime.replies import Reply, ServerError, Usage
from grammarc_runtime.request import Request, Sampling
from grammarc_runtime.result import Alternative, Result, Step
from grammarc_runtime.servers.opening import from_server
from grammarc_runtime.updates import Update
from grammarc_runtime.wire import vllm_xargs

if TYPE_CHECKING:
    from grammarc_runtime.backends.model import Model
    from grammarc_runtime.backends.module import from_module
    from grammarc_runtime.backends.tagger import Tagger
    from grammarc_runtime.backends.vocabulary import Vocabulary
    from grammarc_runtime.conformance import check_conformance
    from grammarc_runtime.decoders.processor import MaskProcessor
    from grammarc_runtime.loading import from_pretrained, from_transformers
    from grammarc_runtime.losses.semantic import best_valid
    from grammarc_runtime.teaching import Taught, teach
else:
    _MODULES = {
        "Model": "backends.model",
        "from_module": "backends.module",
        "Tagger": "backends.tagger",
        "Vocabulary": "backends.vocabulary",
        "check_conformance": "conformance",
        "MaskProcessor": "decoders.processor",
        "from_pretrained": "loading",
        "from_transformers": "loading",
        "best_valid": "losses.semantic",
        "Taught": "teaching",
        "teach": "teaching",
    }

    def __getattr__(name: str) -> object:
        if name in ("compare", "energy", "losses", "seq2seq"):
            return import_module(f"{__name__}.{name}")
        if name in _MODULES:
            return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "METHODS",
    "Alternative",
    "Extraction",
    "FailedStretch",
    "GeneratesText",
    "Item",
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
    "TakesBack",
    "Taught",
    "Update",
    "Usage",
    "Vocabulary",
    "aenforce",
    "aextract",
    "astream",
    "best_valid",
    "check_conformance",
    "default_batch_size",
    "enforce",
    "extract",
    "from_module",
    "from_pretrained",
    "from_server",
    "from_transformers",
    "stream",
    "teach",
    "vllm_xargs",
]
