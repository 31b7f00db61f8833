"""The logits processor for vLLM's first model runner, which its builds for CPUs use."""

from __future__ import annotations

from typing import Any

from torch import Tensor
from vllm.v1.sample.logits_processor import LogitsProcessor, process_dict_updates

from grammarc_runtime.vllm.masking import Failed, Masker, RequestMask, check_request


class Processor(LogitsProcessor):  # type: ignore[misc]
    """vLLM tells it how requests move among the rows, and keeps each one's list of tokens up to date."""

    def __init__(self, vllm_config: Any, device: Any, is_pin_memory: bool) -> None:
        self._masker = Masker.for_model(vllm_config.model_config)
        self._rows: dict[int, tuple[RequestMask | Failed, list[int]]] = {}

    @classmethod
    def validate_params(cls, sampling_params: Any) -> None:
        check_request(sampling_params)

    def is_argmax_invariant(self) -> bool:
        return False

    def update_state(self, batch_update: Any) -> None:
        process_dict_updates(self._rows, batch_update, self._new_row)

    def apply(self, logits: Tensor) -> Tensor:
        return self._masker.apply(logits, self._rows)

    def _new_row(self, params: Any, prompt: object, tokens: list[int]) -> tuple[RequestMask | Failed, list[int]] | None:
        mask = self._masker.mask_of(params)
        return None if mask is None else (mask, tokens)
