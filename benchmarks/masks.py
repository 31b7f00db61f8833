"""Token masks beside llguidance's and XGrammar's: `python -m benchmarks.masks MASKBENCH.jsonl [PART ...]`.

Each schema is met once, and only its first valid instance is read, so all lazy work counts. A token's time is that of
filling its mask and then adding it. Each engine has a process of its own, and they take turns at every schema. Times
are CPU time.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import json
import multiprocessing
import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

import grammarc
import grammarc_runtime as rt
from benchmarks import tables
from benchmarks.engine_inputs import words
from benchmarks.masks_engines import ENGINES, Engine, Grammarc, Llguidance, Reader, Refused
from grammarc_runtime.backends.subwords import read_pieces

SMOL, XLM = "HuggingFaceTB/SmolLM2-135M-Instruct", "FacebookAI/xlm-roberta-base"
PATIENCE = 20  # seconds for one schema, after which it counts as refused
WARM_UP = {"type": "object", "properties": {"a": {"type": "string", "maxLength": 9}}}, '{"a": "b"}'
FIRST_ACCEPTS = "grammarc, to its first `accepts`"


class Case(NamedTuple):
    schema: Any
    tokens: list[int]


class Times(NamedTuple):
    """Seconds."""

    first_mask: float
    tokens: list[float]


@functools.cache
def vocabulary(model: str) -> tuple[Any, list[bytes | None]]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    return tokenizer, [piece or None for piece in read_pieces(tokenizer, len(tokenizer))]


@functools.cache
def engine(name: str, model: str) -> Engine:
    made = ENGINES[name](*vocabulary(model))
    read(made, Case(WARM_UP[0], encode(model, WARM_UP[1])))
    return made


def encode(model: str, text: str) -> list[int]:
    """The tokenizer's own tokens, less the space that it may put first; none where they do not spell the text."""
    tokenizer, pieces = vocabulary(model)
    first, *rest = tokenizer.encode(text, add_special_tokens=False, verbose=False)
    bare = (pieces[first] or b"").removeprefix(b" ")
    tokens = [pieces.index(bare), *rest] if bare in pieces else rest
    return tokens if b"".join(pieces[token] or b"" for token in tokens) == text.encode(errors="replace") else []


def cases(path: Path, model: str) -> Iterator[Case]:
    for line in path.read_text(encoding="utf-8").splitlines():
        record = json.loads(line)
        texts = [json.dumps(test["data"], ensure_ascii=False) for test in record["tests"] if test["valid"]]
        if tokens := texts and encode(model, texts[0]):
            yield Case(record["schema"], tokens)


def read(engine: Engine, case: Case) -> Times | None:
    """None if the engine refuses the schema or a token. The first mask counts in both figures."""
    start = time.process_time()
    try:
        fill, advance = engine.schema(case.schema)
    except Refused:
        return None
    first_mask, seconds = 0.0, []
    for token in case.tokens:
        before = time.process_time()
        fill()
        first_mask = first_mask or time.process_time() - start
        accepted = advance(token)
        seconds.append(time.process_time() - before)
        if not accepted:
            return None
    return Times(first_mask, seconds)


def first_accepts(model: str, case: Case | None) -> Times | None:
    """A new schema, and its verdict on the instance, as the time to a first mask."""
    case = case or Case(WARM_UP[0], encode(model, WARM_UP[1]))
    text, start = b"".join(map(vocabulary(model)[1].__getitem__, case.tokens)).decode(), time.process_time()
    with contextlib.suppress(grammarc.GrammarcError):
        if grammarc.from_json_schema(case.schema).bind().accepts(text):
            return Times(time.process_time() - start, [])
    return None


def _read_in_worker(name: str, model: str, case: Case | None) -> Times | None:
    if name == FIRST_ACCEPTS:
        return first_accepts(model, case)
    return read(engine(name, model), case) if engine(name, model) and case else None


class Worker:
    """An engine that may hang or crash without ending the run."""

    def __init__(self, name: str, model: str) -> None:
        self.name, self.model = name, model
        self.pool = multiprocessing.get_context("spawn").Pool(1)
        self.pool.apply(_read_in_worker, (name, model, None))

    def read(self, case: Case) -> Times | None:
        try:
            return self.pool.apply_async(_read_in_worker, (self.name, self.model, case)).get(PATIENCE)
        except multiprocessing.TimeoutError:
            self.pool.terminate()
            self.__init__(self.name, self.model)
            return None


def schemas(path: Path) -> None:
    """XGrammar takes over 20 minutes with the larger vocabulary, and is left out there."""
    lines = []
    for model, names in ((SMOL, [*ENGINES, FIRST_ACCEPTS]), (XLM, ["grammarc", "llguidance"])):
        workers = [Worker(name, model) for name in names]
        rows = [[worker.read(case) for worker in workers] for case in cases(path, model)]
        common = [row for row in rows if all(row)]
        label = f"{len(vocabulary(model)[1]):,} tokens; {len(common)} of {len(rows)} schemas"
        for worker, column in zip(workers, zip(*common, strict=True), strict=True):
            worker.pool.terminate()
            micro = 1e6 * np.concatenate([times.tokens for times in column])
            masks = [f"{it:,.1f}" for it in (micro.mean(), *np.percentile(micro, (50, 99)))] if len(micro) else [""] * 3
            first = np.percentile([1e3 * times.first_mask for times in column], (50, 90))
            lines.append([label * (worker is workers[0]), worker.name, *masks, *(f"{it:,.1f}" for it in first)])
    header = ["Mean, µs", "Median", "99th percentile", "Median to the first mask, ms", "90th percentile"]
    tables.save("masks", ["Vocabulary", "Engine", *header], lines)


def span(_: Path) -> None:
    """Bind to first mask, for passages of 20,000 characters. llguidance has no spans; its substrings are nearest."""
    ours, theirs, constraint = engine("grammarc", SMOL), engine("llguidance", SMOL), grammarc.load("span")
    assert isinstance(ours, Grammarc) and isinstance(theirs, Llguidance)

    def substring(kind: str, passage: str) -> Reader:
        return theirs.reader(f"start: QUOTE\nQUOTE: %regex {json.dumps({kind: passage})}")

    makers = {
        "grammarc `span`": lambda passage: ours.reader(constraint.bind(passage)),
        "llguidance `substring_words`": functools.partial(substring, "substring_words"),
        "llguidance `substring_chars`": functools.partial(substring, "substring_chars"),
    }
    seconds: dict[str, list[float]] = {name: [] for name in makers}
    for seed in range(15):
        passage = " ".join(_english(seed))[:20_000]
        for name, make in makers.items():
            start = time.process_time()
            make(passage).fill()
            seconds[name].append(time.process_time() - start)
    rows = ([name, f"{1e3 * statistics.median(times):.1f}"] for name, times in seconds.items())
    tables.save("masks-span", ["Constraint", "Median from `bind` to the first mask, ms"], rows)


def _english(seed: int) -> list[str]:
    """Whole words of the vocabulary, by Zipf's law, so that as many tokens match as would in real text."""
    known = [piece[1:].decode() for piece in vocabulary(SMOL)[1] if piece and piece[:1] == b" " and piece[1:].isalpha()]
    return random.Random(seed).choices(known, [1 / rank for rank in range(1, len(known) + 1)], k=6_000)


def generate(path: Path) -> None:
    """Each schema gets two runs of the same number of tokens, in turn first; the masked one includes compiling."""
    torch.set_num_threads(1)
    net, tokenizer = transformers.AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float32), vocabulary(SMOL)[0]
    model, seconds, tokens = rt.from_transformers(net, tokenizer), Counter[bool](), 0
    objects = [case.schema for case in cases(path, SMOL) if len(json.dumps(case.schema)) < 2_000]
    prompt = tokenizer(f"Write this as JSON: {words(random.Random(0), 5)}\n", return_tensors="pt")

    def timed(schema: Any, masked: bool) -> float:
        start = time.process_time()
        processors = [rt.MaskProcessor(model, grammarc.from_json_schema(schema), [""], 1024)] if masked else []
        net.generate(**prompt, logits_processor=processors, max_new_tokens=48, eos_token_id=None, do_sample=False)
        return time.process_time() - start

    timed(WARM_UP[0], True)
    for number, schema in enumerate(objects[:24]):
        try:
            seconds.update({masked: timed(schema, masked) for masked in ((True, False), (False, True))[number % 2]})
            tokens += 48
        except grammarc.GrammarcError:
            continue
    plain, masked = (1e3 * seconds[masked] / tokens for masked in (False, True))
    rows = [["alone", f"{plain:.1f}"], ["with `MaskProcessor`", f"{masked:.1f}"]]
    tables.save("masks-generate", ["`generate`", "ms for each token"], rows)


def differences(path: Path) -> None:
    """Counts the tokens that just one of grammarc and llguidance allows, by kind, with a case of each."""
    ours, theirs, pieces = engine("grammarc", SMOL), engine("llguidance", SMOL), vocabulary(SMOL)[1]
    masks, examples, total = Counter[str](), dict[str, str](), 0
    for case in cases(path, SMOL):
        if not (read(ours, case) and read(theirs, case)):
            continue
        readers, text = (ours.schema(case.schema), theirs.schema(case.schema)), b""
        for token in case.tokens[:60]:
            for reader in readers:
                reader.fill()
            kinds = {}
            if (ours.bitmask != theirs.bitmask).any():
                mine, others = ours.allowed(), theirs.allowed()
                for other in sorted(mine ^ others)[:: len(mine ^ others) // 200 + 1]:
                    kinds[kind_of(text, pieces[other] or b"", other in mine, len(mine), len(others))] = pieces[other]
            masks.update(kinds.keys() or ["the same mask"])
            examples |= {kind: f"{text[-50:]!r} + {piece!r}" for kind, piece in kinds.items()}
            total, text = total + 1, text + (pieces[token] or b"")
            for reader in readers:
                reader.advance(token)
    print(f"\n| Difference | Masks, of {total:,} | A case |\n| --- | ---: | --- |")
    for kind, count in masks.most_common():
        print(f"| {kind} | {count:,} | {examples.get(kind, '')} |")


def kind_of(text: bytes, piece: bytes, ours: bool, our_count: int, their_count: int) -> str:
    """Told from where in the JSON text the token starts and ends."""
    before, after = _where(text), _where(text + piece)
    if not ours:
        return f"only llguidance, at {before}"
    if "a key" in (before, after) and our_count > 10 * their_count:
        return "only grammarc: keys in any order"
    if their_count == 1:
        return "only grammarc: llguidance forces one tokenisation"
    if b"\\" in text[-5:] + piece or b"\x7f" in piece:
        return "only grammarc: an escape, or U+007F"
    if "the outside" in (before, after) and (piece[:1].isspace() or piece[-1:].isspace()):
        return "only grammarc: whitespace around the whole value"
    return f"only grammarc, at {'a key' if 'a key' in (before, after) else before}"


def _where(text: bytes) -> str:
    """What an incomplete JSON text ends in."""
    stack, in_string, escaped, at_key = [], False, False, False
    for char in text.decode(errors="replace"):
        if in_string:
            in_string, escaped = escaped or char != '"', char == "\\" and not escaped
        elif char == '"':
            in_string = True
        elif char in "[{]},:":
            stack = [*stack, char] if char in "[{" else stack[:-1] if char in "]}" else stack
            at_key = char in "{," and stack[-1:] == ["{"]
    return "a key" if at_key else "a string" if in_string else "a value or its end" if stack else "the outside"


PARTS = {part.__name__: part for part in (schemas, span, generate, differences)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=Path, help="lines with a `schema` and its `tests`, as in MaskBench")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    arguments = parser.parse_args()
    for part in arguments.parts or PARTS:
        PARTS[part](arguments.sample)
