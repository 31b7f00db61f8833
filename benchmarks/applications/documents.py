"""`extract` beside LangExtract, on Ollama: `python -m benchmarks.applications.documents SQUAD2 [--split dev]`.

The document is SQuAD's paragraphs, joined. The task is to find each mention of a year, which a pattern can judge. Both
tools get the same instruction and the same example. It needs the package langextract.
"""

from __future__ import annotations

import argparse
import json
import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import pydantic

import grammarc
import grammarc_runtime as rt
from benchmarks import tables
from examples.common.task import read_jsonl
from tests.runtime.servers.engines import ollama_server

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
CHARACTERS = {"dev": 5_000, "test": 20_000}
MOST_TOKENS = 120
YEAR = re.compile(r"(?<![\w,.$])(1[0-9]|20)\d\d(?![\w]|[,.]\d)")
LONGEST_DATE = len("September 30, 1999")  # an item may be a whole date
INSTRUCTION = "List every year that the text mentions, in order, exactly as it is written."
EXAMPLE, ITS_YEARS = "The mill opened in 1871. It burned in 1904, and 300 people left.", ["1871", "1904"]

Found = list[tuple[str, int | None, int | None]]  # each item's text, and its offsets


class Year(pydantic.BaseModel):
    year: grammarc.Quote


def joined(folder: Path, split: str) -> str:
    """The first paragraphs that mention a year, each with the one after it."""
    paragraphs = [record["input"] for record in read_jsonl(folder / f"{split}.jsonl")]
    chosen = dict.fromkeys(
        it for at, own in enumerate(paragraphs) if YEAR.search(own) for it in paragraphs[at : at + 2]
    )
    text = "\n\n".join(chosen)
    return text[: text.index("\n\n", CHARACTERS[split])]


def by_grammarc(url: str, document: str, size: int) -> Found:
    system = f"{INSTRUCTION}\nText: {EXAMPLE}\nAnswer: {json.dumps([{'year': it} for it in ITS_YEARS])}"
    model, constraint = rt.from_server(url, dialect="ollama", concurrency=1), grammarc.from_json_schema(Year)
    found = rt.extract(model, constraint, document, system=system, size=size, max_length=MOST_TOKENS)
    print(*found.failures, found.usage, sep="\n")
    return [(it.text, it.start, it.end) for item in found.items for it in item.citations]


def by_langextract(url: str, document: str, size: int) -> Found:
    import langextract as lx

    example = lx.data.ExampleData(EXAMPLE, [lx.data.Extraction("year", it) for it in ITS_YEARS])
    settings = {
        "base_url": url,
        "api_key": "none",
        "temperature": 0,
        "max_output_tokens": MOST_TOKENS,
        "max_workers": 1,
    }
    config = lx.factory.ModelConfig("smol", "openai", settings)
    found = lx.extract(document, INSTRUCTION, [example], config=config, max_char_buffer=size, show_progress=False)
    places = ((it.extraction_text, it.char_interval) for it in found.extractions)
    return [(text, place and place.start_pos, place and place.end_pos) for text, place in places]


def scored(found: Found, document: str) -> list[str]:
    """An item is right if it is a short text whose offsets hold a year that no earlier item holds."""
    exact = sum(start is not None and document[start:end] == text for text, start, end in found)
    placed = [(start, end) for _, start, end in found if start is not None and end - start <= LONGEST_DATE]
    years = list(YEAR.finditer(document))
    right = sum(any(start <= year.start() and year.end() <= end for start, end in placed) for year in years)
    return [f"{len(found)}", f"{exact}", f"{right}/{len(years)}"]


class Reader(rt.GeneratesText):
    """It answers at once and rightly, so that only `extract`'s own time is left."""

    def generate_text(self, requests: Sequence[rt.Request]) -> list[str]:
        return [json.dumps([{"year": it[0]} for it in YEAR.finditer(request.input)]) for request in requests]


def growth(folder: Path) -> None:
    text = "\n\n".join(it["input"] for split in CHARACTERS for it in read_jsonl(folder / f"{split}.jsonl"))
    rows, seconds = [], []
    for length in (len(text) // 100, len(text) // 10, len(text)):
        constraint, began = grammarc.from_json_schema(Year), time.process_time()
        found = rt.extract(Reader(), constraint, text[-length:])
        seconds.append(time.process_time() - began)
        ratio = f"{seconds[-1] / seconds[-2]:.1f}×" if rows else ""
        right = scored([(it.text, it.start, it.end) for item in found.items for it in item.citations], text[-length:])
        rows.append([f"{length:,}", f"{found.usage.requests}", right[0], right[2], f"{seconds[-1]:.2f}", ratio])
    tables.save("applications-growth", ["Characters", "Requests", "Items", "Years found", "Seconds", "Growth"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("squad", type=Path)
    parser.add_argument("--split", choices=CHARACTERS, default="test")
    parser.add_argument("--sizes", type=int, nargs="*", default=[1000], help="none, to measure only the growth")
    given, rows = parser.parse_args(), []
    growth(given.squad)
    if not given.sizes:
        return
    document = joined(given.squad, given.split)
    with tempfile.TemporaryDirectory() as folder, ollama_server(folder, name=MODEL) as (url, _):
        for size in given.sizes:
            for name, run in {"grammarc": by_grammarc, "LangExtract": by_langextract}.items():
                began, found = time.perf_counter(), run(url, document, size)
                rows.append([name, f"{size:,}", *scored(found, document), f"{time.perf_counter() - began:.0f}"])
                print(found, rows[-1], sep="\n", flush=True)
    if given.split == "test":
        tables.save(
            "applications-documents", ["Tool", "Stretch", "Items", "Exact offsets", "Years found", "Seconds"], rows
        )


if __name__ == "__main__":
    main()
