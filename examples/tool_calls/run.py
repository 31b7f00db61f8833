"""A valid call of each record's own tools, from SmolLM2-135M-Instruct as it is published."""

import argparse
import json
from pathlib import Path

import grammarc
import grammarc_runtime as rt


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    shipped = Path(__file__).with_name("requests.jsonl")
    parser.add_argument("data", nargs="?", type=Path, default=shipped, help="JSON Lines with `messages` and `tools`")
    parser.add_argument("--limit", type=int, default=10, help="read only this many records")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--method", default="auto", choices=rt.METHODS)
    options = parser.parse_args(arguments)

    records = [json.loads(line) for line in options.data.read_text(encoding="utf-8").splitlines()[: options.limit]]
    model, settings = rt.from_pretrained(options.model), {"whitespace": 1, "max_length": 64, "max_steps": 0}
    results = rt.enforce(
        model, lambda record: grammarc.from_tools(record["tools"]), records, options.method, **settings
    )
    for record, result in zip(records, results, strict=True):
        print(repr(record["messages"][-1]["content"]))
        print(f"  at first  {result.initial_output!r} (g = {result.initial_g})")
        print(
            f"  call      {result.value!r} (by {result.method})"
            if result.valid
            else f"  {result.status:<9} {result.refusal}"
        )
    at_first, now = sum(result.initial_g == 0 for result in results), sum(result.valid for result in results)
    print(f"{at_first} of {len(results)} valid at first, {now} now")


if __name__ == "__main__":
    main()
