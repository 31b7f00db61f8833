"""Typed records whose names are quoted from the passage, from SmolLM2-135M-Instruct as it is published."""

import argparse
from typing import Annotated

import pydantic

import grammarc
import grammarc_runtime as rt


class Hire(pydantic.BaseModel, extra="forbid"):
    name: grammarc.Quote
    city: grammarc.Quote
    team: Annotated[str, grammarc.Matching("one_of(teams)")]


TEAMS = ["design", "finance", "research", "sales"]
PASSAGES = [
    "Ada Okafor joins the research team next week. She will be based in Lagos.",
    "Tomás Reyes, an accountant, has been taken on by the finance department in Lisbon.",
    "Our Perth lab has a new scientist: Dr Wu.",
    "After ten years of selling tractors, Mei Tanaka moves to Osaka to lead our salespeople.",
]
SYSTEM = "Say who was hired, in which city, and for which team. Answer only with JSON."
SHOWN = {  # a model this small needs to see the task done
    "Jo Park has joined design, and works from Leeds.": Hire(name="Jo Park", city="Leeds", team="design"),
    "Quito's sales office has hired Luis Vega.": Hire(name="Luis Vega", city="Quito", team="sales"),
}


def record_of(passage: str) -> dict[str, object]:
    """Quotes come from the user's last message."""
    messages = []
    for text, hire in SHOWN.items():
        messages += [{"role": "user", "content": text}, {"role": "assistant", "content": hire.model_dump_json()}]
    return {"messages": [*messages, {"role": "user", "content": passage}], "teams": TEAMS}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passage", nargs="*", default=PASSAGES, help="your own passages, in place of those here")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--method", default="auto", choices=rt.METHODS)
    options = parser.parse_args(arguments)

    model, constraint = rt.from_pretrained(options.model), grammarc.from_json_schema(Hire)
    settings = {"system": SYSTEM, "whitespace": 1, "max_length": 48, "max_steps": 0}
    results = rt.enforce(model, constraint, map(record_of, options.passage), options.method, **settings)
    for passage, result in zip(options.passage, results, strict=True):
        print(passage)
        print(f"  at first  {result.initial_output!r} (g = {result.initial_g})")
        print(
            f"  result    {result.value!r} (by {result.method})"
            if result.valid
            else f"  {result.status:<9} {result.refusal}"
        )
        for quote in result.citations:
            print(f"  {quote.path:<9} {quote.text!r} is at {quote.start}:{quote.end}")


if __name__ == "__main__":
    main()
