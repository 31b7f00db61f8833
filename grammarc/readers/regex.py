"""Reads one regex as a whole spec."""

from __future__ import annotations

from grammarc.spec.syntax.module import Module
from grammarc.spec.syntax.regex import read_regex
from grammarc.spec.syntax.source import Source, check_nesting
from grammarc.spec.tree import Origin, Require, Spec


def read(source: Source) -> Module:
    at = source.at_offset(0)
    require = Require(read_regex(source.text, "", source.limits, at), f"require /{source.text}/", at=at)
    check_nesting([require], source.limits, source.name)
    return Module(Spec(Origin(source.name, "regex", source.text), (), (require,), output_unit="chars"))
