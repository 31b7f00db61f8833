"""JSON numbers within bounds, as regular languages. Numerals compare by length, and then digit by digit."""

from __future__ import annotations

import operator
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache

from grammarc.spec.readers.schema.shapes import Shape
from grammarc.spec.readers.schema.strings import KEPT_LEXEMES
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.build import ANYTHING, EMPTY, NOTHING, alt, both, optional, repeat, seq
from grammarc.spec.tree import Chars, Expr, Lexeme, Not

_Comparison = Callable[[Decimal, Decimal], bool]
_INTEGER_FORMATS = {"int32": 31, "int64": 63}


def _digits_above(digit: int) -> Expr:
    return Chars(((ord("0") + digit + 1, ord("9")),)) if digit < 9 else NOTHING


_DIGIT = _digits_above(-1)
_NATURAL = alt("0", seq(_digits_above(0), repeat(_DIGIT)))
_FRACTION = optional(seq(".", repeat(_DIGIT, 1)))
_ZERO_FRACTION = optional(seq(".", repeat("0", 1)))
_EXPONENT = optional(seq(Chars(charsets.of("eE")), optional(Chars(charsets.of("+-"))), repeat(_DIGIT, 1)))


def numbers(shape: Shape, whole: bool) -> Expr:
    bounds, listed = _bounds(shape), shape.scalars()
    if listed is not None:
        values = (value for kind, value in listed if kind == "number" and (not whole or value == int(value)))
        return alt(*(_equal(value) for value in values if all(holds(value, bound) for holds, bound in bounds)))
    return _within(tuple(bounds), whole)


@lru_cache(KEPT_LEXEMES)
def _within(bounds: tuple[tuple[_Comparison, Decimal], ...], whole: bool) -> Expr:
    numeral = seq(optional("-"), _NATURAL, _ZERO_FRACTION if whole else _FRACTION)
    within = both(numeral, *(_compared(holds, bound) for holds, bound in bounds))
    # An exponent keeps the sign, but whether 12e34 is below a bound, or whole, is not a regular question.
    return Lexeme(seq(within, EMPTY if whole or any(bound for _, bound in bounds) else _EXPONENT))


def _bounds(shape: Shape) -> list[tuple[_Comparison, Decimal]]:
    bounds: list[tuple[_Comparison, Decimal]] = []
    for schema in shape.schemas:
        for side, inclusive, strict in (("Minimum", operator.ge, operator.gt), ("Maximum", operator.le, operator.lt)):
            exclusive = schema.keywords.get(f"exclusive{side}")  # a flag in draft 4, a number since
            if side.lower() in schema.keywords:
                bounds.append((strict if exclusive is True else inclusive, schema.keywords[side.lower()]))
            if isinstance(exclusive, Decimal):
                bounds.append((strict, exclusive))
        if bits := _INTEGER_FORMATS.get(schema.keywords.get("format", "")):
            bounds += [(operator.ge, Decimal(-(2**bits))), (operator.lt, Decimal(2**bits))]
    return bounds


def _compared(holds: _Comparison, bound: Decimal) -> Expr:
    """Right on numerals; on other strings it may say anything."""
    above = _larger(bound)
    if bound < 0:
        above = alt(seq(_DIGIT, ANYTHING), both(seq("-", Not(above)), Not(_equal(bound))))
    if holds in (operator.ge, operator.lt):
        above = alt(above, _equal(bound))
    return above if holds in (operator.ge, operator.gt) else Not(above)


def _parts(value: Decimal) -> tuple[str, str]:
    whole, _, fraction = format(value.copy_abs(), "f").partition(".")
    return whole, fraction.rstrip("0")


def _equal(value: Decimal) -> Expr:
    whole, fraction = _parts(value)
    sign = optional("-") if not value else "-" if value < 0 else EMPTY
    return seq(sign, whole, seq(f".{fraction}", repeat("0")) if fraction else _ZERO_FRACTION)


def _larger(bound: Decimal) -> Expr:
    """The unsigned numerals above the bound's magnitude."""
    whole, fraction = _parts(bound)
    ways = [seq(repeat(_DIGIT, len(whole) + 1), _FRACTION)]
    for index, digit in enumerate(whole):
        left = len(whole) - index - 1
        ways.append(seq(whole[:index], _digits_above(int(digit)), repeat(_DIGIT, left, left), _FRACTION))
    for index, digit in enumerate(fraction):
        ways.append(seq(f"{whole}.{fraction[:index]}", _digits_above(int(digit)), repeat(_DIGIT)))
    return alt(*ways, seq(f"{whole}.{fraction}", repeat("0"), _digits_above(0), repeat(_DIGIT)))
