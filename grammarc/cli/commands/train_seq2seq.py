"""`grammarc train seq2seq`: the reference LSTM encoder-decoder."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from grammarc.cli import options
from grammarc.cli.console import counted, say, step_progress, warn
from grammarc.cli.loading import good_examples, load_records, load_spec
from grammarc.cli.records.tally import answers


def train_seq2seq(
    data: Annotated[str, Argument(metavar="TRAIN", help="Records with `input` and `target`, in any format of DATA.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to save the model in.")],
    spec: Annotated[
        str | None, Option("--spec", metavar="SPEC", help="Use this spec's %input and %output symbols, not words.")
    ] = None,
    units: Annotated[int, Option(min=1, metavar="N", help="The size of each layer and of the embeddings.")] = 64,
    layers: Annotated[int, Option(min=1, metavar="N", help="Layers in the encoder, and in the decoder.")] = 1,
    attention: Annotated[bool, Option("--attention", help="Let the decoder attend to the input.")] = False,
    epochs: Annotated[int, Option(min=1, metavar="N", help="Passes over the data.")] = 100,
    batch_size: Annotated[int, Option(min=1, metavar="N", help="Examples per step.")] = 32,
    rate: Annotated[float, Option(metavar="X", help="Adam's highest learning rate.")] = 0.005,
    dropout: Annotated[float, Option(metavar="X", help="The share of units dropped between layers.")] = 0.0,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    field: options.Field = None,
    format: options.DataFormat = None,
    encoding: options.Encoding = None,
    limit: options.Limit = None,
) -> None:
    """Train an LSTM encoder-decoder, which `--model DIR` then loads."""
    constraint = None if spec is None else load_spec(spec)
    records = load_records(
        data, required=("input", "target"), field=field, format=format, encoding=encoding, limit=limit
    )
    pairs = [(example["input"], answer) for example in good_examples(records) for answer in answers(example["target"])]
    if constraint is None and pairs and all(len(target.split()) <= 1 for _, target in pairs):
        warn("every target is a single word; to train on characters, give --spec with `%output chars`")

    from grammarc_runtime import seq2seq

    settings = seq2seq.Settings(
        units=units,
        layers=layers,
        attention=attention,
        epochs=epochs,
        batch_size=batch_size,
        rate=rate,
        dropout=dropout,
        seed=seed,
    )
    with step_progress("training") as follow:
        loss = seq2seq.train(
            pairs,
            output,
            settings,
            input_unit=constraint.input_unit if constraint else "words",
            output_unit=constraint.output_unit if constraint else "words",
            device=device,
            progress=follow,
        )
    say(f"trained on {counted(len(pairs), 'example')} to a loss of {loss:.4f} a symbol; saved in {output}")
