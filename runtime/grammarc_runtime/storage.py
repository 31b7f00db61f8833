"""How the models that grammarc trains are kept: a folder with `grammarc.json` and `model.safetensors`.

`grammarc.json` is {"format": 1, "kind": ..., "config": {...}}. The kind says which code rebuilds the network from
the config. Neither file can run code.
"""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from safetensors.torch import save as serialize
from torch import nn

from grammarc import InputError

FORMAT = 1
MANIFEST = "grammarc.json"
WEIGHTS = "model.safetensors"

Net = TypeVar("Net", bound=nn.Module)


def writable(folder: str | os.PathLike[str]) -> Path:
    """Makes `folder` if it is missing, and checks that files can be written there."""
    path = Path(folder)
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        cause = "it is a file, not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot save a model in {path}: {cause}") from error
    return path


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yields a scratch folder. Its files move to `folder` once they are all written, so that none is seen in part."""
    try:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            yield Path(scratch)
            for file in sorted(filter(Path.is_file, Path(scratch).rglob("*"))):
                target = folder / file.relative_to(scratch)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
    except OSError as error:
        raise InputError(f"cannot save a model in {folder}: {error.strerror}") from error


def prepare(folder: str | os.PathLike[str]) -> Path:
    """Make `folder` ready for `save`. Call it before training too, so that a bad path costs no training time."""
    path = writable(folder)
    if (path / WEIGHTS).exists() and not (path / MANIFEST).exists():
        raise InputError(f"{path} holds a model that grammarc did not train; choose another folder")
    return path


def save(folder: str | os.PathLike[str], kind: str, config: Mapping[str, Any], net: nn.Module) -> None:
    """Write `net`'s weights and the `config` that rebuilds it. An earlier model stays until both are on disk."""
    manifest = json.dumps({"format": FORMAT, "kind": kind, "config": config}, indent=1) + "\n"
    with replacing(prepare(folder)) as scratch:
        (scratch / MANIFEST).write_bytes(manifest.encode())
        (scratch / WEIGHTS).write_bytes(as_bytes(net.state_dict()))


def as_bytes(tensors: Mapping[str, torch.Tensor], metadata: dict[str, str] | None = None) -> bytes:
    """A safetensors file. Tensors that share memory are each written in full."""
    return serialize({name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}, metadata)


def kind_of(folder: str | os.PathLike[str]) -> str | None:
    """The kind of model in `folder`, or None if it has no manifest, as a hub name or a Hugging Face folder has not."""
    return str(_manifest(Path(folder))["kind"]) if os.path.isfile(Path(folder, MANIFEST)) else None


def config_of(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """The config that was saved with the model in `folder`."""
    return dict(_manifest(Path(folder))["config"])


def load(folder: str | os.PathLike[str], kind: str, build: Callable[[dict[str, Any]], Net]) -> Net:
    """The network `build(config)` with the saved weights, on the CPU and in evaluation mode."""
    path = Path(folder)
    manifest = _manifest(path)
    if manifest["kind"] != kind:
        raise InputError(f"{path} holds a {manifest['kind']!r} model, not a {kind!r} model")
    try:
        with torch.random.fork_rng(devices=[]):  # initial weights must not use up the caller's random numbers
            net = build(manifest["config"])
    except (InputError, KeyError, TypeError, ValueError, RuntimeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise InputError(f"{path / MANIFEST} does not describe a {kind!r} model: {cause}") from error
    try:
        tensors = load_file(path / WEIGHTS)
    except (OSError, SafetensorError) as error:
        raise InputError(f"cannot read the weights in {path / WEIGHTS}: {error}") from error
    wanted = {name: tensor.shape for name, tensor in net.state_dict().items()}
    found = {name: tensor.shape for name, tensor in tensors.items()}
    if differing := sorted(name for name, _ in wanted.items() ^ found.items()):
        raise InputError(f"{path / WEIGHTS} does not fit {MANIFEST}: they disagree on {differing[0]!r}")
    net.load_state_dict(tensors)
    return net.eval()


def _manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"no trained model in {folder}: cannot read {MANIFEST} ({error.strerror})") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}") from error
    version = manifest.get("format") if isinstance(manifest, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f"{path} is not a grammarc model's manifest: it has no 'format' number")
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, and this grammarc reads up to {FORMAT}; upgrade grammarc")
    if not isinstance(manifest.get("kind"), str) or not isinstance(manifest.get("config"), dict):
        raise InputError(f"{path} is not a grammarc model's manifest: it needs a 'kind' and a 'config'")
    return dict(manifest)
