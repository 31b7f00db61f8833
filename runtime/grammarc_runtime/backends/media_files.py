"""A record's sound or picture, from a file or from memory, in the form that a model's processor takes."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grammarc import InputError
from grammarc_runtime.options import first_line

_HIGHEST_RATE = 768_000
"""No recorder goes higher, and the resampling filter grows with the rate."""


def read_audio(record: Mapping[str, Any], rate: int, most_seconds: float) -> NDArray[np.float32]:
    """One channel at `rate`, from a path, from samples with `sampling_rate`, or from a dict as `datasets` has it."""
    from scipy.signal import resample_poly

    audio, own_rate = record["audio"], record.get("sampling_rate")
    if isinstance(audio, Mapping):
        audio, own_rate = audio.get("array", audio.get("path")), audio.get("sampling_rate", own_rate)
    if isinstance(audio, str | os.PathLike):
        audio, own_rate = _read_audio_file(_existing(audio, "audio"), most_seconds)
    samples = _as_channel(audio)
    if not (isinstance(own_rate, Real) and 1 <= float(own_rate) <= _HIGHEST_RATE):
        raise InputError(f"audio samples need a 'sampling_rate' beside them, such as 16000, not {own_rate!r:.40}")
    _check_duration(len(samples) / float(own_rate), most_seconds)
    return np.asarray(resample_poly(samples, rate, round(float(own_rate))), np.float32)


def _read_audio_file(path: Path, most_seconds: float) -> tuple[Any, int]:
    import soundfile

    try:
        with path.open("rb") as raw, soundfile.SoundFile(raw) as file:
            _check_duration(file.frames / file.samplerate, most_seconds)
            return file.read(dtype="float32", always_2d=True).mean(1), file.samplerate
    except (OSError, TypeError, soundfile.SoundFileError) as error:  # TypeError is for a name that ends in .raw
        reason = getattr(error, "error_string", None) or first_line(error)
        raise InputError(f"cannot read the audio file {str(path)!r} (WAV, FLAC, Ogg or MP3): {reason}") from None


def _as_channel(audio: Any) -> NDArray[np.float32]:
    """Channels, on the shorter axis, are averaged. 16- and 32-bit integers are scaled to [-1, 1]."""
    try:
        given = np.asarray(audio)
        samples = given.astype(np.float32)
    except (TypeError, ValueError):
        raise InputError(f"'audio' must be a path or samples, not {audio!r:.40}") from None
    if samples.ndim not in (1, 2) or not samples.size or not np.isfinite(samples).all():
        raise InputError("the audio must hold some samples, all finite, in one row or a row for each channel")
    if given.dtype in (np.int16, np.int32):
        samples /= -np.iinfo(given.dtype).min
    return samples.mean(int(np.argmin(samples.shape))) if samples.ndim == 2 else samples


def _check_duration(seconds: float, most: float) -> None:
    if seconds > most:
        raise InputError(f"the audio lasts {math.ceil(10 * seconds) / 10:,} s, and the model hears at most {most:g} s")


def read_image(record: Mapping[str, Any]) -> Any:
    """An upright RGB image, from a path, a PIL image or an array of bytes. What is transparent becomes white."""
    from PIL import Image

    image = record["image"]
    if isinstance(image, str | os.PathLike):
        image = _read_image_file(_existing(image, "image"))
    elif isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.ndim in (2, 3) and image.size:
        image = Image.fromarray(image)
    elif not isinstance(image, Image.Image):
        raise InputError(f"'image' must be a path, a PIL image or an array of uint8 pixels, not {image!r:.40}")
    if image.mode.startswith("I;16"):  # Pillow would clip these levels of grey, not scale them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def _read_image_file(path: Path) -> Any:
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as file:
            return ImageOps.exif_transpose(file)
    except Exception as error:  # each of Pillow's decoders raises kinds of its own
        raise InputError(f"cannot read the image file {str(path)!r}: {first_line(error)}") from None


def _existing(name: str | os.PathLike[str], kind: str) -> Path:
    path = os.path.expanduser(os.fspath(name).strip())
    if not os.path.isfile(path):
        where = "" if os.path.isabs(path) else f" in {os.getcwd()}"
        raise InputError(f"there is no {kind} file {path!r:.200}{where}")
    return Path(path)
