"""The device that a user names, checked before any work is sent to it."""

from __future__ import annotations

import torch

from grammarc import InputError
from grammarc_runtime.options import first_line


def usable_device(name: str | torch.device | None) -> torch.device:
    try:
        device = torch.device(name or "cpu")
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:  # a build without CUDA asserts
        raise InputError(f"cannot use the device {str(name)!r}: {first_line(error)}") from None
    return device
