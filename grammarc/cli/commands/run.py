"""`grammarc run`: enforce a spec on a model's outputs."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.text import Text
from typer import Option

from grammarc.cli import options, served
from grammarc.cli.console import counted, err, say, warn
from grammarc.cli.escaping import visible_lines
from grammarc.cli.failure import SOME_INVALID
from grammarc.cli.job_output import Output, describe_job, is_file
from grammarc.cli.loading import (
    MODEL_FIELDS,
    limits_given,
    load_records,
    load_spec_or_field,
    one_example,
    pairs,
    template_options,
)
from grammarc.cli.marks import marked
from grammarc.cli.record_run import run_records
from grammarc.cli.records import Record
from grammarc.cli.records.tally import OUTCOMES, last_step_label, outcome_of
from grammarc.errors import InputError
from grammarc.per_record import constraint_for

if TYPE_CHECKING:
    from grammarc_runtime.jobs import Worker

_Method = Annotated[str, Option(metavar="NAME", help="A method of the runtime, such as guided, mask, nudge or repair.")]
_Weights = Annotated[
    list[str] | None,
    Option(metavar="GROUP", help="What to nudge: all, encoder, decoder, attention, output, or a pattern. Repeatable."),
]
_G = Annotated[
    str | None,
    Option("--g", metavar="FILE.py:NAME", help="Your own count of (input, output), which must be 0 too."),
]
_Soft = Annotated[
    str | None, Option(metavar="ENERGY", help="An energy to lower among valid outputs: a model, or FILE.py:NAME.")
]
_Count = Annotated[
    int | None, Option("-n", min=1, metavar="N", help="Find up to N valid outputs: the answer, and its alternatives.")
]
_Timeout = Annotated[
    float | None,
    Option(metavar="SECONDS", help="After this much time of its own, an example ends with its best output so far."),
]
_Workers = Annotated[int | None, Option(min=1, metavar="N", help="Run N copies of the model, on Ray Data.")]
_Ray = Annotated[str | None, Option("--ray", metavar="ADDRESS", help="Run on a Ray cluster: HOST:PORT, or auto.")]


def run(
    spec: options.SpecOrField,
    model: options.Model,
    data: options.OptionalData = None,
    input: Annotated[str | None, Option(metavar="TEXT", help="Run one example, and show its trace.")] = None,
    out: options.Results = None,
    method: _Method = "auto",
    prompt: options.Prompt = None,
    system: options.System = None,
    template_option: options.TemplateOption = None,
    whitespace: options.Whitespace = None,
    weights: _Weights = None,
    beams: options.Beams = 1,
    max_steps: options.MaxSteps = 100,
    max_length: options.GrowingLength = None,
    g: _G = None,
    soft: _Soft = None,
    temperature: Annotated[float | None, Option(metavar="T", help="Sample, at this temperature.")] = None,
    top_p: Annotated[float | None, Option(metavar="P", help="Sample from the likeliest tokens that sum to P.")] = None,
    seed: Annotated[int | None, Option(min=0, metavar="N", help="Makes sampling repeatable.")] = None,
    n: _Count = None,
    timeout: _Timeout = None,
    batch_size: Annotated[int | None, Option(min=1, metavar="N", help="How many examples to take at once.")] = None,
    device: options.Device = "cpu",
    dtype: options.Dtype = None,
    model_name: served.ModelName = None,
    dialect: served.Dialect = None,
    concurrency: served.Concurrency = None,
    param: options.Param = None,
    field: options.Field = None,
    format: options.DataFormat = None,
    encoding: options.Encoding = None,
    thinking: options.Thinking = None,
    limit: options.Limit = None,
    resume: options.Resume = False,
    force: options.Force = False,
    workers: _Workers = None,
    ray: _Ray = None,
    maxima: options.Max = None,
) -> None:
    """Run a model on DATA, and make its outputs obey SPEC."""
    if (data is None) == (input is None):
        raise InputError("give either DATA or --input TEXT")
    for_data = {"--field": field, "--format": format, "--encoding": encoding, "--limit": limit, "--resume": resume}
    for flag, value in (for_data | {"--workers": workers, "--ray": ray}).items():
        if value and data is None:
            raise InputError(f"{flag} goes with DATA, not with --input")
    if timeout is not None and not 0 < timeout < float("inf"):
        raise InputError(f"--timeout must be a positive number of seconds, not {timeout}")
    constraint = load_spec_or_field(spec, maxima, thinking)
    reading: dict[str, Any] = {"prompt": prompt, "field": field, "param": param, "format": format, "limit": limit}
    reading |= {"encoding": encoding, "optional": MODEL_FIELDS}
    for_template = template_options(template_option)
    if data is None:
        example = one_example(constraint, input, param, prompt)
        constraint_for(constraint, example).bind_example(example)  # fails before the model takes its time to load
    else:
        records = load_records(data, constraint, **reading)
    with Output(out, data, resume=resume, force=force) as output:
        from grammarc_runtime.jobs import Cluster, Job, Worker

        settings: dict[str, Any] = {"method": method, "prompt": prompt, "weights": weights or "all", "beams": beams}
        settings |= {"max_steps": max_steps, "max_length": max_length, "g": g, "soft": soft, "timeout": timeout}
        settings |= {"system": system, "template_options": for_template, "whitespace": whitespace}
        sampling = {"temperature": temperature, "top_p": top_p, "seed": seed, "n": None if n == 1 else n}
        settings |= {name: value for name, value in sampling.items() if value is not None}
        local_only = {"--device": device != "cpu", "--dtype": dtype, "--workers": workers, "--ray": ray}
        job = Job(
            constraint=constraint,
            model=model,
            options=settings,
            device=device,
            dtype=dtype,
            batch_size=batch_size,
            server=served.server_options(model, model_name, dialect, concurrency, local_only),
        )
        with output.reserved():
            runner = Cluster(job, workers, ray) if ray or (workers or 1) > 1 else Worker(job)
        given = {"fields": pairs("--field", field), "params": pairs("--param", param)}
        output.job = describe_job(replace(runner.job, model=model), data, **given, limits=limits_given(maxima))
        output.job["options"] |= {"thinking": list(thinking)} if thinking else {}
        if data is None:
            assert isinstance(runner, Worker)
            all_valid = _run_example(runner, example, output)
        else:
            total = sum(1 for _ in load_records(data, constraint, **reading)) if is_file(data) else limit
            all_valid = run_records(runner, records, total, output)
    if not all_valid:
        raise typer.Exit(SOME_INVALID)


def _run_example(worker: Worker, example: dict[str, Any], output: Output) -> bool:
    """The trace goes to standard error, and the final output alone to standard output."""
    from rich.table import Column, Table

    constraint = constraint_for(worker.job.constraint, example)
    language = constraint.bind_example(example)
    with output.reserved():
        result = worker.enforce([example])[0].to_dict()
    if output.file:
        output.write(Record(0, "", example), result)
    outcome = outcome_of(result)
    table = Table(Column("step", justify="right"), Column("output", overflow="fold"), box=None, pad_edge=False)
    table.add_column("g", justify="right")
    for number, step in enumerate(result["trace"], 1):
        last = number == len(result["trace"])
        label = (last and last_step_label(result)) or str(step["step"])
        text = marked(step["output"], language.unchecked.repair(step["output"]).edits, constraint.output_unit)
        table.add_row(label, text, Text(f"{step['g']:g}", "red" if step["g"] else "green"))
    err.print(table, soft_wrap=False)
    for line in result["initial_broken"]:
        say(" ".join(line.split()), "the first output broke: ", "dim")
    if confidence := result["confidence"]:
        say(", ".join(f"{pointer or 'whole'} {it:.2f}" for pointer, it in confidence.items()), "confidence: ", "dim")
    steps = f" after {counted(result['steps'], 'step')}" if result["steps"] else ""
    notes = {"over_length": "past --max-length", "truncated": "cut off", "timed_out": "out of time"}
    remarks = [note for field, note in notes.items() if result[field] and note != OUTCOMES[outcome]]
    if result["refusal"]:
        say("; ".join([result["refusal"] + steps, *remarks]), f"{result['status']}: ", "bold red")
    else:
        say(", ".join([OUTCOMES[outcome] + steps, *remarks]))
    for other in result["alternatives"]:
        say(other["output"], "or: ", "dim")
    for reply in result["replies"]:
        if reply["error"]:
            warn(reply["error"])
    if result["initial_g"] and (hint := constraint.hint(result["initial_output"])):
        say(hint, "hint: ", "bold cyan")
    print(visible_lines(result["output"]) if sys.stdout.isatty() else result["output"])
    return bool(result["valid"])
