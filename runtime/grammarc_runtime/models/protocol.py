"""An earlier name of `grammarc_runtime.backends.model`, kept for the programs that import it."""

from grammarc_runtime.backends.model import Model, pad_rows

__all__ = ["Model", "pad_rows"]
