"""The slow path: an adapter's `logits` alone, which read the source and the whole prefix again for each token."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from grammarc_runtime.backends.model import Model
from grammarc_runtime.backends.vocabulary import Vocabulary
from grammarc_runtime.request import Request


class Uncached(Model):
    def __init__(self, adapter: Model) -> None:
        super().__init__(adapter.module)
        self._adapter = adapter
        self.tokenizer = getattr(adapter, "tokenizer", None)
        self.input_field, self.forces_stop = adapter.input_field, adapter.forces_stop

    @property
    def device(self) -> torch.device:
        return self._adapter.device

    @property
    def is_chat(self) -> bool:
        return self._adapter.is_chat

    @property
    def knows_tools(self) -> bool | None:
        return self._adapter.knows_tools

    def check_template_options(self, options: Mapping[str, Any]) -> None:
        self._adapter.check_template_options(options)

    def encode(self, text: str, unit: str) -> Any:
        return self._adapter.encode(text, unit)

    def encode_request(self, request: Request) -> Any:
        return self._adapter.encode_request(request)

    def vocabulary(self, unit: str) -> Vocabulary:
        return self._adapter.vocabulary(unit)

    def logits(self, sources: Sequence[Any], prefix: Tensor) -> Tensor:
        return self._adapter.logits(sources, prefix)

    def room(self, source: Any, max_length: int) -> int:
        return self._adapter.room(source, max_length)

    def unwrap(self, request: Request, text: str) -> str:
        return self._adapter.unwrap(request, text)

    def groups(self) -> Mapping[str, Sequence[str]]:
        return self._adapter.groups()
