"""`grammarc teach`: train a model until its plain decoding obeys the spec."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from grammarc.cli import options
from grammarc.cli.console import counted, say, step_progress, warn
from grammarc.cli.escaping import visible
from grammarc.cli.loading import MODEL_FIELDS, good_records, load_records, load_spec_or_field, template_options
from grammarc.cli.records import Record
from grammarc.errors import InputError

if TYPE_CHECKING:
    from grammarc_runtime import Taught

_MODEL = "A Hugging Face name or folder, or a folder from `train` or `teach`. It is never changed."
_RATE = "Adam's highest learning rate. Default: 0.001 for LoRA, and else 0.0003."


def teach(
    spec: options.SpecOrField,
    data: options.Data,
    model: Annotated[str, Option("--model", "-m", metavar="NAME", help=_MODEL)],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the adapter or the model.")],
    prompt: options.Prompt = None,
    system: options.System = None,
    template_option: options.TemplateOption = None,
    whitespace: options.Whitespace = None,
    max_length: options.MaxLength = 256,
    method: Annotated[str, Option(metavar="NAME", help="What finds the outputs to teach, as in `run`.")] = "auto",
    epochs: Annotated[int, Option(min=1, metavar="N", help="Passes over the data.")] = 3,
    rate: Annotated[float | None, Option(metavar="X", help=_RATE)] = None,
    rank: Annotated[int, Option(min=1, metavar="N", help="The rank of a new LoRA adapter.")] = 16,
    batch_size: Annotated[int, Option(min=1, metavar="N", help="Examples per step.")] = 16,
    hold_out: Annotated[float, Option(metavar="X", help="The share of the inputs kept to measure validity.")] = 0.1,
    labels: Annotated[bool, Option(help="Teach a record its own `target`, where that is valid.")] = True,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    dtype: options.Dtype = None,
    param: options.Param = None,
    field: options.Field = None,
    format: options.DataFormat = None,
    encoding: options.Encoding = None,
    thinking: options.Thinking = None,
    limit: options.Limit = None,
    maxima: options.Max = None,
) -> None:
    """Train a model so that plain decoding obeys the spec. It needs no labels. Run it again to resume."""
    constraint = load_spec_or_field(spec, maxima, thinking)
    reading: dict[str, Any] = {"prompt": prompt, "field": field, "param": param, "format": format, "limit": limit}
    records = good_records(load_records(data, constraint, optional=MODEL_FIELDS, encoding=encoding, **reading))
    inputs = [record.fields if labels else record.fields | {"target": None} for record in records]

    import grammarc_runtime as rt
    from grammarc_runtime.servers.clients import is_url

    if is_url(model):
        raise InputError("teach needs the model's weights, which a server does not give; pass a name or a folder")
    with step_progress("teaching") as follow:
        taught = rt.teach(
            rt.from_pretrained(model, device=device, dtype=dtype),
            constraint,
            inputs,
            output,
            prompt=prompt,
            max_length=max_length,
            system=system,
            template_options=template_options(template_option),
            whitespace=whitespace,
            method=method,
            epochs=epochs,
            rate=rate,
            rank=rank,
            batch_size=batch_size,
            hold_out=hold_out,
            seed=seed,
            on_step=follow,
        )
    _report(taught, records, output)


def _report(taught: Taught, records: Sequence[Record], output: Path) -> None:
    places = defaultdict(list)
    for index, cause in taught.left_out.items():
        places[cause].append(records[index].where)
    for cause, (first, *others) in places.items():
        warn(f"{first}: {cause}; left out" + (f", with {len(others):,} more like it" if others else ""))
    if taught.bad_labels:
        count, first = counted(len(taught.bad_labels), "record"), records[taught.bad_labels[0]].where
        warn(f"{count} had no valid `target` that the model can write, and counted as unlabelled; the first: {first}")
    if taught.resumed_at:
        say(f"resumed after step {taught.resumed_at:,} of {taught.steps:,}")
    count = counted(len(records) - len({*taught.held_out, *taught.left_out}), "input")
    print(visible(f"taught on {count} ({len(taught.labelled):,} labelled); saved in {output}"))
    if taught.valid_before is not None and taught.valid_after is not None:
        held_out = counted(len(taught.held_out), "held-out input")
        shares = f"{taught.valid_before:.1%} before, {taught.valid_after:.1%} after"
        print(f"valid under plain decoding, on {held_out}: {shares}")
        if taught.valid_after < taught.valid_before:
            warn("fewer outputs are valid than before; try a lower --rate, or more inputs")
