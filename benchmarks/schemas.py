"""How many JSON Schemas pass all their tests, beside llguidance and XGrammar.

python -m benchmarks.schemas SAMPLE.jsonl [--half even|odd]

Each line has a `name`, a `schema` and `tests`, as in MaskBench. A schema passes if it compiles, and each instance is
accepted just if it is valid. Each engine runs with its defaults, on instances as `json.dumps` writes them.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grammarc
from benchmarks import tables

Judge = Callable[[str], bool]
_PATIENCE = 60  # seconds for one schema, after which it counts as refused


def ours(schema: Any) -> Judge:
    try:
        return grammarc.from_json_schema(schema).bind().accepts
    except grammarc.EmptyLanguageError:
        return frozenset[str]().__contains__


class _Bytes:
    """A tokenizer for llguidance, with a token for each byte."""

    eos_token_id, bos_token_id, special_token_ids = 256, None, (256,)
    tokens = (*(bytes([byte]) for byte in range(256)), b"<end>")

    def __call__(self, text: bytes) -> list[int]:
        return list(text)


def llguidance_judge(schema: Any) -> Judge:
    import llguidance

    tokenizer = llguidance.LLTokenizer(llguidance.TokenizerWrapper(_Bytes()))
    grammar = llguidance.LLMatcher.grammar_from_json_schema(json.dumps(schema))
    start = llguidance.LLMatcher(tokenizer, grammar, log_level=0)
    if start.is_error():
        if "Unsatisfiable" in start.get_error():
            return frozenset[str]().__contains__
        raise ValueError(start.get_error())

    def accepts(text: str) -> bool:
        matcher = start.deep_copy()
        return matcher.consume_tokens(list(text.encode())) and matcher.is_accepting()

    return accepts


def xgrammar_judge(schema: Any) -> Judge:
    import xgrammar

    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo([]), max_threads=1)
    compiled = compiler.compile_json_schema(json.dumps(schema), strict_mode=False)  # strict bars unlisted keys

    def accepts(text: str) -> bool:
        matcher = xgrammar.GrammarMatcher(compiled, terminate_without_stop_token=True)
        return bool(matcher.accept_string(text) and matcher.is_terminated())

    return accepts


ENGINES: dict[str, Callable[[Any], Judge]] = {
    "grammarc": ours,
    "llguidance": llguidance_judge,
    "XGrammar": xgrammar_judge,
}


def outcome(engine: str, case: dict[str, Any]) -> Counter[str]:
    try:
        accepts = ENGINES[engine](case["schema"])
    except (grammarc.GrammarcError, ValueError, RuntimeError):
        return Counter(refused=1)
    wrong = [test for test in case["tests"] if accepts(json.dumps(test["data"], ensure_ascii=False)) != test["valid"]]
    return Counter(["rejected" if test["valid"] else "accepted" for test in wrong] or ["passed"])


def outcomes(engine: str, cases: list[dict[str, Any]]) -> Counter[str]:
    """In another process, as an engine may hang or crash."""
    total, waiting = Counter[str](), cases[::-1]
    while waiting:
        with multiprocessing.Pool(1) as pool:
            try:
                while waiting:
                    total += pool.apply_async(outcome, (engine, waiting.pop())).get(_PATIENCE)
            except multiprocessing.TimeoutError:
                total["refused"] += 1
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sample", type=Path)
    parser.add_argument("--half", choices=["even", "odd"], help="only these lines, counting from 0")
    options = parser.parse_args()
    cases = [json.loads(line) for line in options.sample.read_bytes().splitlines()]
    cases = cases[options.half == "odd" :: 2] if options.half else cases
    rows = []
    for engine in ENGINES:
        total = outcomes(engine, cases)
        passed = f"{total['passed']} ({total['passed'] / len(cases):.1%})"
        rows.append([engine, passed, total["refused"], total["rejected"], total["accepted"]])
    tables.save("schemas", ["Engine", "Schemas that pass", "Refused", "Valid rejected", "Invalid accepted"], rows)


if __name__ == "__main__":
    main()
