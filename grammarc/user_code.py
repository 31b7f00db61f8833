"""What a command's argument names in the user's own Python: `file.py:name` or `module:name`."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from grammarc.errors import InputError, did_you_mean

_MODULE = "_grammarc_user_file"


def is_reference(text: str) -> bool:
    source, _, name = text.rpartition(":")
    return bool(source) and name.isidentifier()


def named_object(reference: str) -> Any:
    """Runs the file or imports the module. Raises `InputError` if that fails, or if it lacks the name."""
    source, _, name = reference.rpartition(":")
    try:
        names = vars(_run(Path(source)) if source.endswith(".py") else importlib.import_module(source))
    except Exception as error:
        raise InputError(f"cannot load {source}: {type(error).__name__}: {error}") from None
    if name not in names:
        raise InputError(f"{source} has nothing named {name!r}{did_you_mean(name, names)}")
    return names[name]


def _run(path: Path) -> ModuleType:
    """It may import its neighbours, as a script may. Afterwards it is no module, so workers are sent its code
    itself."""
    spec = importlib.util.spec_from_file_location(_MODULE, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[_MODULE] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, folder := str(path.resolve().parent))
    try:
        spec.loader.exec_module(module)
        for model in list(
            vars(module).values()
        ):  # Pydantic looks up a class that is defined further down by its module
            if getattr(model, "__module__", None) == _MODULE and hasattr(model, "model_rebuild"):
                model.model_rebuild(raise_errors=False)
    finally:
        sys.path.remove(folder)
        del sys.modules[_MODULE]
    return module
