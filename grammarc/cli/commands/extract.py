"""`grammarc extract`: every item of one kind in whole documents."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from grammarc.cli import options, served
from grammarc.cli.console import counted, say, warn
from grammarc.cli.failure import SOME_INVALID
from grammarc.cli.job_output import Output, describe_job
from grammarc.cli.loading import limits_given, load_spec, one_example, pairs, template_options
from grammarc.cli.records import Record
from grammarc.errors import InputError
from grammarc.textfile import UNDECODED, open_text

if TYPE_CHECKING:
    from grammarc_runtime import Extraction

_FAILURES_SHOWN = 5  # for each document; its result has them all

_Documents = Annotated[list[str], Argument(metavar="DOCUMENT...", help="Text files; - is standard input.")]
_Size = Annotated[
    int | None, Option(metavar="N", help="The most characters that the model reads at once. Default: 2000.")
]
_Overlap = Annotated[int | None, Option(metavar="N", help="The characters that stretches share. Default: 200.")]


def extract(
    spec: Annotated[str, Argument(metavar="SPEC", help="The schema of one item: a .json file, or FILE.py:MODEL.")],
    documents: _Documents,
    model: options.Model,
    out: options.Results = None,
    prompt: options.Prompt = None,
    system: options.System = None,
    size: _Size = None,
    overlap: _Overlap = None,
    template_option: options.TemplateOption = None,
    max_length: options.GrowingLength = None,
    device: options.Device = "cpu",
    dtype: options.Dtype = None,
    model_name: served.ModelName = None,
    dialect: served.Dialect = None,
    concurrency: served.Concurrency = None,
    param: options.Param = None,
    encoding: options.Encoding = None,
    thinking: options.Thinking = None,
    resume: options.Resume = False,
    force: options.Force = False,
    maxima: options.Max = None,
) -> None:
    """Find every item that fits SPEC in each DOCUMENT, however long it is."""
    import grammarc_runtime as rt
    from grammarc_runtime.jobs import Job, Worker

    constraint = load_spec(spec, maxima)
    constraint = constraint.with_thinking(*thinking) if thinking else constraint
    shared = one_example(constraint, "", param, prompt)
    records = iter([_read(index, name, encoding) for index, name in enumerate(documents)])
    settings: dict[str, Any] = {"prompt": prompt, "system": system, "max_length": max_length}
    settings |= {"template_options": template_options(template_option)}
    cutting: dict[str, Any] = {
        name: value for name, value in (("size", size), ("overlap", overlap)) if value is not None
    }
    server = served.server_options(
        model, model_name, dialect, concurrency, {"--device": device != "cpu", "--dtype": dtype}
    )
    with Output(out, *documents, resume=resume, force=force) as output:
        with output.reserved():
            worker = Worker(
                Job(constraint=constraint, model=model, options=settings, device=device, dtype=dtype, server=server)
            )
        job = replace(worker.job, options={"command": "extract", **settings, **cutting})
        output.job = describe_job(job, None, params=pairs("--param", param), limits=limits_given(maxima))

        def result_of(record: Record) -> dict[str, Any]:
            found = rt.extract(worker.model, constraint, shared | record.fields, **settings | cutting)
            return _as_result(record, found)

        counts = _run(records, output, result_of)
    say(f"{counted(counts['items'], 'item')} in {counted(len(documents), 'document')}")
    if counts["failures"]:
        say(f"{counts['failures']:,} of the stretches gave no valid answer; each result lists its `failures`")
        raise typer.Exit(SOME_INVALID)


def _read(index: int, name: str, encoding: str | None) -> Record:
    with open_text(name, encoding) as file:
        text = file.read()
    if UNDECODED.search(text):
        raise InputError(f"{name} has bytes that are not of the file's encoding; see --encoding")
    if not text.strip():
        warn(f"{name} is empty")
    return Record(index, name, {"document": name, "input": text}, {"input": text})


def _run(records: Iterator[Record], output: Output, result_of: Callable[[Record], dict[str, Any]]) -> Counter[str]:
    """A document for which a server did not answer in full is read again."""
    counts, unanswered = Counter[str](), []

    def count(line: dict[str, Any]) -> None:
        counts.update(items=len(json.loads(line["output"])), failures=len(line["failures"]))

    for line, record in output.finished(records):
        if line.get("unanswered"):
            unanswered.append(record)
        else:
            count(line)
    with output.reserved():
        if unanswered:
            with output.amending() as write:
                for record in unanswered:
                    count(write(record, result_of(record)))
        for record in records:
            count(output.write(record, result_of(record)))
    return counts


def _as_result(record: Record, found: Extraction) -> dict[str, Any]:
    """One result for the whole document, whose output is the array of its items."""
    for failure in found.failures[:_FAILURES_SHOWN]:
        warn(f"{record.where}, characters {failure.start:,} to {failure.end:,}: {failure.refusal}")
    output, first = f"[{', '.join(item.output for item in found.items)}]", next(iter(found.failures), None)
    numbered = [(f"/{index}", item) for index, item in enumerate(found.items)]
    return {
        "command": "extract",
        "output": output,
        "value": json.loads(output),
        "valid": first is None,
        "status": first.status if first else "ok",
        "refusal": first and f"characters {first.start:,} to {first.end:,}: {first.refusal}",
        "citations": [asdict(it) | {"path": path + it.path} for path, item in numbered for it in item.citations],
        "confidence": {path + key: it for path, item in numbered for key, it in (item.confidence or {}).items()}
        or None,
        "failures": [{name: it for name, it in vars(each).items() if name != "error"} for each in found.failures],
        "usage": found.usage._asdict(),
        **({"unanswered": True} if any(getattr(it.error, "may_pass", False) for it in found.failures) else {}),
        **{"g": 0, "steps": 0, "method": "none", "unit": "chars", "over_length": False, "trace": []},
        **{"initial_output": output, "initial_g": 0, "initial_broken": []},
    }
