"""Drafted decoding beside `generate`: `python -m benchmarks.drafting DATA [--models ...] [--records N]`.

DATA holds the folders snips, bfcl and squad2. At batch size 1 the arms take turns at each record, and an arm of
grammarc's goes on from record to record as within one call. Times are CPU time on one thread, and include reading the
prompt and compiling the spec. Passes are those of the network, the prompt's included. Needs the extras `hf` and
`bench`.
"""

from __future__ import annotations

import argparse
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import llguidance
import llguidance.numpy
import numpy as np
import torch

import grammarc
import grammarc_runtime as rt
from benchmarks import tables
from benchmarks.accuracy.baselines import llguidance_tokenizer
from benchmarks.meaning.tasks import GRANITE, ROWS
from examples.common.task import Record, Task
from grammarc_runtime.capabilities import TakesBack
from grammarc_runtime.request import Request, RequestReader

MODELS = {"SmolLM2-135M": "HuggingFaceTB/SmolLM2-135M-Instruct", "granite-350m": GRANITE}
TASKS = {"SNIPS": "snips", "BFCL": "bfcl", "quotes": "quote-granite"}
LOOKUP_TOKENS, BATCH = 10, 16
PEERS = "`generate`", "with prompt lookup", "under llguidance"
HEADER = ["Model", "Task", "Batch", "Arm", "Passes a token", "Seconds a record", "Against the first", "Score"]


class Meter:
    """The passes, seconds, tokens and scores of each arm."""

    def __init__(self, model: Any, task: Task) -> None:
        self.totals, self._passes, self._model, self._task = defaultdict[str, Counter[str]](Counter), 0, model, task
        self._hook = model.module.register_forward_hook(self._count)

    def _count(self, *_: object) -> None:
        self._passes += 1

    @contextmanager
    def timing(self, arm: str) -> Iterator[None]:
        passes, began = self._passes, time.process_time()
        yield
        self.totals[arm].update(passes=self._passes - passes, seconds=time.process_time() - began)

    def add(self, arm: str, record: Record, text: str, tokens: int) -> None:
        targets = record["target"] if isinstance(record["target"], list) else [record["target"]]
        score = max(self._task.metric(text, target) for target in targets)
        self.totals[arm].update(tokens=tokens, score=score, records=1)

    def rows(self) -> Iterator[list[str]]:
        self._hook.remove()
        first = next(iter(self.totals.values()))
        for arm, it in self.totals.items():
            times = f"{it['seconds'] / it['records']:.2f}", f"{it['seconds'] / first['seconds']:.2f}×"
            yield [arm, f"{it['passes'] / it['tokens']:.2f}", *times, f"{100 * it['score'] / it['records']:.0f}"]


def generated(model: Any, request: Request, **options: Any) -> list[int]:
    source = torch.tensor([model.encode_request(request)])
    stops = list(model.vocabulary("chars").stops)
    tokens = model.module.generate(
        source,
        attention_mask=torch.ones_like(source),
        max_new_tokens=request.max_length,
        do_sample=False,
        eos_token_id=stops,
        **options,
    )
    return tokens[0, source.shape[1] :].tolist()


@torch.no_grad()
def under_llguidance(model: Any, request: Request) -> list[int]:
    """Greedy, on the model's own cache. The tokens that llguidance forces are read along with the one before them."""
    vocabulary = model.vocabulary("chars")
    grammar = request.language.export("lark", exact=False, whitespace=request.whitespace)
    limits = llguidance.LLParserLimits(max_items_in_row=100_000, step_max_items=10_000_000)
    matcher = llguidance.LLMatcher(llguidance_tokenizer(vocabulary), grammar, limits=limits)
    bitmask, cache, written = llguidance.numpy.allocate_token_bitmask(1, len(vocabulary.pieces)), None, []
    unread = model.encode_request(request)
    while len(written) < request.max_length and not matcher.is_stopped():
        matcher.consume_tokens(forced := matcher.compute_ff_tokens())
        written += forced
        if matcher.is_stopped():
            break
        output = model.module(torch.tensor([unread + forced]), cache=cache, logits_to_keep=1)
        llguidance.numpy.fill_next_token_bitmask(matcher, bitmask)
        logits, cache = output.logits[0, -1].float().numpy(), output.cache
        allowed = np.unpackbits(bitmask.view(np.uint8), count=len(logits), bitorder="little")
        unread = [int(np.where(allowed, logits, -np.inf).argmax())]
        matcher.consume_token(unread[0])
        written += unread
    return written


def enforced(meter: Meter, model: Any, task: Task, records: list[Record], method: str, arm: str, size: int) -> None:
    with meter.timing(arm):
        results = rt.enforce(model, task.constraint(), records, method, batch_size=size, progress=False, **task.options)
    for record, result in zip(records, results, strict=True):
        tokens = 1 + len(model.vocabulary("chars").encode(result.output))
        meter.add(arm, record, result.output if result.valid or method == "none" else "", tokens)


def one_at_a_time(model: Any, task: Task, records: list[Record], arms: list[str]) -> Iterator[list[str]]:
    meter, vocabulary = Meter(model, task), model.vocabulary("chars")
    reader = RequestReader(
        task.constraint(), "input", task.prompt, task.max_length, None, task.system, {}, task.whitespace
    )
    lookup: Callable[..., list[int]] = lambda *given: generated(*given, prompt_lookup_num_tokens=LOOKUP_TOKENS)  # noqa: E731
    for record in records:
        for arm, decode in zip(PEERS, (generated, lookup, under_llguidance), strict=True):
            if "peers" in arms:
                with meter.timing(arm):
                    tokens = decode(model, request := reader.read(record))
                meter.add(arm, record, model.unwrap(request, vocabulary.decode(tokens)), len(tokens))
    for method in (arm for arm in arms if arm in rt.METHODS):
        enforced(meter, model, task, records, method, f"`{method}`", 1)
    return meter.rows()


def in_a_batch(model: Any, task: Task, records: list[Record]) -> Iterator[list[str]]:
    meter = Meter(model, task)
    with mock.patch.object(model, "takes_back", TakesBack.NOTHING):
        enforced(meter, model, task, records, "mask", "`mask`, with no drafts", BATCH)
    enforced(meter, model, task, records, "mask", "`mask`", BATCH)
    return meter.rows()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--arms", nargs="+", default=["peers", "mask", "auto", "batch"])
    parser.add_argument("--records", type=int, default=12)
    parser.add_argument("--split", choices=("dev", "test"), default="test", help="only the test's scores are saved")
    given = parser.parse_args()
    torch.set_num_threads(1)
    for name in given.models:
        model = rt.from_pretrained(MODELS[name], dtype="float32")
        model.vocabulary("chars").matcher(grammarc.load("json").bind(), None)
        llguidance_tokenizer(model.vocabulary("chars"))
        for title in given.tasks:
            task, groups, _ = ROWS[TASKS[title]](given.data, given.split)
            records = [group[0] for group in groups] if title == "quotes" else [it for group in groups for it in group]
            rows = [[name, title, "1", *it] for it in one_at_a_time(model, task, records[: given.records], given.arms)]
            if "batch" in given.arms:
                rows += ([name, title, str(BATCH), *it] for it in in_a_batch(model, task, records[-BATCH:]))
            print(*map(" | ".join, rows), sep="\n", flush=True)
            if given.split == "test":
                tables.update("drafting", HEADER, rows, key_columns=2)


if __name__ == "__main__":
    main()
