"""`grammarc train tagger`: an inference network, trained against a structured energy."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from grammarc.cli import options
from grammarc.cli.console import counted, progress, say, warn
from grammarc.cli.loading import good_examples, load_records, load_spec
from grammarc.cli.records import Record
from grammarc.errors import InputError
from grammarc.textfile import open_text

if TYPE_CHECKING:
    from grammarc_runtime.energy.features import Features
    from grammarc_runtime.energy.networks import Form

_TAGS_SHOWN = 8
_FIELDS = ("input", "target")
_TRAIN = "CoNLL columns, or records with words in `input` and as many tags in `target`."
_FORM = "stacked, shared or separated (joint training); baseline (two steps); blstm (no energy)."


def _tuning(help: str, metavar: str | None = "X", *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel="Tuning")


def train_tagger(
    data: Annotated[str, Argument(metavar="TRAIN", help=_TRAIN)],
    dev: Annotated[str, Option("--dev", metavar="DEV", help="Tagged sentences that choose the epoch to keep.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to save the tagger in.")],
    epochs: Annotated[int, Option(min=1, metavar="N", help="Passes over the data.")] = 20,
    form: Annotated[str, Option(metavar="NAME", help=_FORM)] = "stacked",
    spec: Annotated[str | None, Option("--spec", metavar="SPEC", help="Add this spec's loss to the energy.")] = None,
    param: options.Param = None,
    vectors: Annotated[str | None, Option(metavar="FILE", help="Frozen word vectors, as a text file.")] = None,
    encoder: Annotated[str | None, Option(metavar="NAME", help="A frozen Hugging Face encoder.")] = None,
    seed: options.Seed = 0,
    device: options.Device = "cpu",
    field: options.Field = None,
    format: options.DataFormat = None,
    encoding: options.Encoding = None,
    limit: options.Limit = None,
    units: Annotated[int, _tuning("The size of each direction of a BLSTM.", "N")] = 100,
    batch_size: Annotated[int, _tuning("Sentences per step.", "N")] = 32,
    rate: Annotated[float, _tuning("Adam's highest learning rate.")] = 0.003,
    inner_steps: Annotated[int, _tuning("Steps of the inference networks per step of the energy.", "N")] = 1,
    truncate: Annotated[bool, _tuning("Truncate the inference networks' loss at zero.", None, "--truncate")] = False,
    cross_entropy: Annotated[float, _tuning("The weight of the inference networks' cross-entropy.")] = 1.0,
    energy_cross_entropy: Annotated[float, _tuning("The weight of a cross-entropy on the energy's scores.")] = 1.0,
    perceptron: Annotated[float, _tuning("The weight of the perceptron loss.")] = 1.0,
    spec_weight: Annotated[float, _tuning("The weight of the spec's loss.")] = 10.0,
) -> None:
    """Train a tagger and its energy, which `--model DIR` then loads."""
    if vectors is not None and encoder is not None:
        raise InputError("give --vectors or --encoder, not both")
    if param and spec is None:
        raise InputError("--param sets a param of the spec; give --spec too")
    constraint = None if spec is None else load_spec(spec)
    training = _tagged(
        load_records(
            data, constraint, required=_FIELDS, field=field, param=param, format=format, encoding=encoding, limit=limit
        )
    )
    development = _tagged(load_records(dev, required=_FIELDS, field=field, format=format, encoding=encoding))

    from grammarc_runtime import energy, storage

    settings = energy.Settings(
        form=cast("Form", form),
        epochs=epochs,
        seed=seed,
        units=units,
        batch_size=batch_size,
        rate=rate,
        inner_steps=inner_steps,
        truncate=truncate,
        cross_entropy=cross_entropy,
        energy_cross_entropy=energy_cross_entropy,
        perceptron=perceptron,
        spec_weight=spec_weight,
    )
    features = _features(vectors, encoder)
    storage.prepare(output)
    kept: list[energy.Epoch] = []
    with progress("training", settings.total_epochs) as advance:

        def follow(epoch: energy.Epoch) -> None:
            if epoch.best:  # saved at once, so that an interrupted run leaves its best epoch
                epoch.tagger.save(output)
                kept[:] = [epoch]
            say(f"epoch {epoch.number}: dev {epoch.metric} {epoch.score:.2f}{', saved' if epoch.best else ''}")
            advance()

        energy.train(
            training, development, settings, features=features, spec=constraint, device=device, on_epoch=follow
        )
    best = kept[0]
    if unknown := sorted({tag for example in development for tag in example["target"].split()} - {*best.tagger.tags}):
        warn(f"{dev} has tags that the training sentences lack: {' '.join(unknown[:_TAGS_SHOWN])}")
    say(
        f"trained on {counted(len(training), 'sentence')}; "
        f"kept epoch {best.number} (dev {best.metric} {best.score:.2f}) in {output}"
    )


def _tagged(records: Iterable[Record]) -> list[dict[str, Any]]:
    """The records with a tag for each word. The others are named and left out."""
    return good_examples(record if record.error else _aligned(record) for record in records)


def _aligned(record: Record) -> Record:
    target = record.fields["target"]
    # A list is most likely one tag an item; a list with one acceptable answer reads the same.
    tags = " ".join(map(str, target if isinstance(target, list) else [target])).split()
    if len(tags) != (words := len(record.fields["input"].split())):
        return replace(record, error=f"{counted(words, 'word')} but {counted(len(tags), 'tag')}")
    return replace(record, fields=record.fields | {"target": " ".join(tags)})


def _features(vectors: str | None, encoder: str | None) -> Features | None:
    from grammarc_runtime import energy

    if vectors is not None:
        with open_text(vectors) as lines:
            return energy.VectorFeatures.parse(lines, vectors)
    return None if encoder is None else energy.EncoderFeatures(encoder)
