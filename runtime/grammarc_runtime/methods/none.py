"""`none`: plain decoding's output stands."""

from __future__ import annotations

from grammarc_runtime.methods.method import Method

METHOD = Method("none", lambda context, examples: context.finish(examples))
