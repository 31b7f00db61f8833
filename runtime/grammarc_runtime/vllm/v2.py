"""The logits processor for vLLM's second model runner, which it uses on GPUs."""

from __future__ import annotations

from typing import Any

from torch import Tensor
from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

from grammarc_runtime.vllm.masking import Failed, Masker, RequestMask, check_request


class Processor(LogitsProcessor):  # type: ignore[misc]
    """A request keeps one *slot*, which is given to another without notice. Under speculation it has several rows of
    logits: one after its own tokens, and one more after each drafted token."""

    def __init__(self, vllm_config: Any, req_states: Any) -> None:
        self._masker, self._requests = Masker.for_model(vllm_config.model_config), req_states
        self._masks: dict[int, RequestMask | Failed | None] = {}

    @classmethod
    def validate_params(cls, sampling_params: Any) -> None:
        check_request(sampling_params)

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        self._masks[req_idx] = self._masker.mask_of(sampling_params)
        return self._masks[req_idx] is not None

    def apply(self, logits: Tensor, ctx: Any) -> Tensor:
        if not any(map(self._masks.get, ctx.idx_mapping_np.tolist())):  # the host knows this without waiting
            return logits
        slots, drafted, fed = (it.tolist() for it in (ctx.expanded_idx_mapping, ctx.expanded_local_pos, ctx.input_ids))
        written = self._written([slot for slot in dict.fromkeys(slots) if self._masks.get(slot)])
        rows = {
            row: (mask, written[slot] + fed[row + 1 - count : row + 1])
            for row, (slot, count) in enumerate(zip(slots, drafted, strict=True))
            if (mask := self._masks.get(slot))
        }
        return self._masker.apply(logits, rows)

    def _written(self, slots: list[int]) -> dict[int, list[int]]:
        """The tokens of each request's output, fetched from the device for all at once."""
        starts, ends = (it.gpu[slots].tolist() for it in (self._requests.prompt_len, self._requests.total_len))
        first = min(starts)
        tokens = self._requests.all_token_ids.gpu[slots, first : max(ends)].cpu()
        return {
            slot: own[start - first : end - first].tolist()
            for slot, own, start, end in zip(slots, tokens, starts, ends, strict=True)
        }
