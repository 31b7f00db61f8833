"""Tells one model from another without loading either."""

from __future__ import annotations

import hashlib
from pathlib import Path

# Not every file of the folder: results and notes may be kept beside the weights.
_MODEL_FILES = ("*.safetensors", "*.bin", "*.model", "*.jinja", "*config.json", "grammarc.json")
_TOKENIZER_FILES = ("token*.json", "*tokens*.json", "vocab*", "merges.txt")


def model_digest(name: str) -> str | None:
    """A hash of a folder's weights and settings, or the commit of a hub model if it is in the local cache."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        return _cached_commit(name)
    digest = hashlib.sha256()
    for path in sorted({path for pattern in _MODEL_FILES + _TOKENIZER_FILES for path in folder.glob(pattern)}):
        if path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _cached_commit(name: str) -> str | None:
    try:
        from huggingface_hub import try_to_load_from_cache

        config = try_to_load_from_cache(name, "config.json")
    except (ImportError, ValueError):
        return None
    return Path(config).parent.name if isinstance(config, str) else None
