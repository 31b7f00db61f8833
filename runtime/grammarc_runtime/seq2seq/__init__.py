"""The reference LSTM encoder-decoder: `train` saves one in a folder, and `load` makes it a model for `enforce`."""

from grammarc_runtime.seq2seq.model import load
from grammarc_runtime.seq2seq.training import Settings, train

__all__ = ["Settings", "load", "train"]
