"""Every prescription in a ward's notes, from granite-4.0-350m as it is published, or from a server."""

import argparse
from pathlib import Path

import pydantic

import grammarc
import grammarc_runtime as rt


class Prescription(pydantic.BaseModel):
    patient: grammarc.Quote = pydantic.Field(description="the patient's name")
    drug: grammarc.Quote
    dose_mg: float


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("document", nargs="?", type=Path, default=Path(__file__).with_name("notes.txt"))
    parser.add_argument("--model", default="ibm-granite/granite-4.0-350m", help="a name, a folder or a server's URL")
    parser.add_argument("--size", type=int, default=600, help="the characters that the model reads at once")
    options = parser.parse_args(arguments)

    model = (rt.from_server if options.model.startswith(("http://", "https://")) else rt.from_pretrained)(options.model)
    document = options.document.read_text(encoding="utf-8")
    found = rt.extract(model, grammarc.from_json_schema(Prescription), document, size=options.size)
    for item in found.items:
        places = ", ".join(f"{quote.start}:{quote.end}" for quote in item.citations)
        print(f"{item.value!r} at {places}" + (f", confidence {item.confidence['']:.2f}" if item.confidence else ""))
    for failure in found.failures:
        print(f"{failure.start}:{failure.end} {failure.status}: {failure.refusal}")
    print(f"{len(found.items)} items, from {found.usage.requests} requests")


if __name__ == "__main__":
    main()
