"""JSON numbers within bounds, as regular languages. Numerals compare by length, and then digit by digit."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache, lru_cache

from grammarc.json.schemas.document import FINITE, NO_FRACTION
from grammarc.json.schemas.regular import KEPT_LEXEMES
from grammarc.json.schemas.rules import RuleList
from grammarc.json.schemas.shape import Shape
from grammarc.spec.syntax import charsets
from grammarc.spec.syntax.build import ANYTHING, EMPTY, NOTHING, alt, both, optional, repeat, seq
from grammarc.spec.tree import Chars, Expr, Lexeme, Not

_Comparison = Callable[[Decimal, Decimal], bool]
_MIRRORED: dict[_Comparison, _Comparison] = {
    operator.ge: operator.le,
    operator.gt: operator.lt,
    operator.le: operator.ge,
    operator.lt: operator.gt,
}
_INTEGER_FORMATS = {"int32": 31, "int64": 63}
_MOST_REMAINDERS = 5_000  # each is a state, and this many take about a second to compile
_LAST_DRAFT_OF_BARE_INTEGERS = 4  # up to this one, 1.0 is no integer


def _digits_above(digit: int) -> Expr:
    return Chars(((ord("0") + digit + 1, ord("9")),)) if digit < 9 else NOTHING


_DIGIT = _digits_above(-1)
_NATURAL = alt("0", seq(_digits_above(0), repeat(_DIGIT)))
_FRACTION = optional(seq(".", repeat(_DIGIT, 1)))
_ZERO_FRACTION = optional(seq(".", repeat("0", 1)))
_E, _SIGN = Chars(charsets.of("eE")), optional(Chars(charsets.of("+-")))
_EXPONENT = optional(seq(_E, _SIGN, repeat(_DIGIT, 1)))
_MANTISSA = seq(_digits_above(0), _FRACTION)


def numbers(shape: Shape, rules: RuleList) -> Expr:
    """The JSON numerals whose values fit the shape."""
    whole = "number" not in shape.types()
    is_bare = True in shape.values(NO_FRACTION) or (whole and rules.document.draft <= _LAST_DRAFT_OF_BARE_INTEGERS)
    if (listed := shape.scalars()) is not None:
        values = (value for kind, value in listed if kind == "number" and fits(shape, value))
        return alt(*(_equal(value, is_bare) for value in values))
    conditions: list[Expr] = [Not(_equal(value)) for kind, value in shape.barred() if kind == "number"]
    for is_kept, schemas in ((True, shape.having("multipleOf")), (False, shape.broken("multipleOf"))):
        for schema in schemas:
            step = Fraction(schema.keywords["multipleOf"])
            multiples = _multiples(Fraction(step.numerator) if whole else step, rules)
            if multiples is None:
                rules.document.leave_to_a_check(schema, "multipleOf")
            else:
                conditions.append(multiples if is_kept else Not(multiples))
    within = _within(tuple(bounds_of(shape)), whole, is_bare, not conditions)
    return both(within, *conditions, *([_finite()] if True in shape.values(FINITE) else []))


def fits(shape: Shape, value: Decimal) -> bool:
    """Whether `value` meets the shape's keywords for numbers."""

    def divides(step: Decimal) -> bool:
        return Fraction(value) % Fraction(step) == 0

    return (
        ("number" in shape.types() or value == int(value))
        and all(holds(value, bound) for holds, bound in bounds_of(shape))
        and all(map(divides, shape.values("multipleOf")))
        and not any(divides(schema.keywords["multipleOf"]) for schema in shape.broken("multipleOf"))
    )


def has_room(shape: Shape) -> bool:
    """False only if no number fits."""
    if (listed := shape.scalars()) is not None:
        return any(kind == "number" and fits(shape, value) for kind, value in listed)
    steps = [*shape.values("multipleOf"), *([] if "number" in shape.types() else [1])]
    if any(schema.keywords["multipleOf"] in steps for schema in shape.broken("multipleOf")):
        return False
    bounds = bounds_of(shape)
    lower = [(holds, bound) for holds, bound in bounds if holds in (operator.ge, operator.gt)]
    upper = [each for each in bounds if each not in lower]
    return all(above(high, low) and below(low, high) for above, low in lower for below, high in upper)


def integers(shape: Shape, most: int) -> list[Decimal] | None:
    """All that fit, if the shape takes only integers and its bounds are at most `most` apart."""
    bounds = bounds_of(shape)
    lows = [int(bound) for holds, bound in bounds if holds in (operator.ge, operator.gt)]
    highs = [int(bound) for holds, bound in bounds if holds in (operator.le, operator.lt)]
    if "number" in shape.types() or not lows or not highs or min(highs) - max(lows) > most:
        return None
    values = map(Decimal, range(max(lows), min(highs) + 1))
    return [value for value in values if fits(shape, value) and ("number", value) not in shape.barred()]


@lru_cache(KEPT_LEXEMES)
def _within(bounds: tuple[tuple[_Comparison, Decimal], ...], whole: bool, is_bare: bool, exponents: bool) -> Expr:
    numeral = seq(optional("-"), _NATURAL, EMPTY if is_bare else _ZERO_FRACTION if whole else _FRACTION)
    within = both(numeral, *(_compared(holds, bound) for holds, bound in bounds))
    if whole or is_bare or not exponents:
        return Lexeme(within)
    if not any(bound for _, bound in bounds):  # an exponent keeps the sign
        return Lexeme(seq(within, _EXPONENT))
    # Whether 12e34 is below a bound is not a regular question, but with one digit before the point it is.
    scientific = seq(optional("-"), _MANTISSA, _E, _SIGN, repeat(_DIGIT, 1))
    return Lexeme(alt(within, both(scientific, *(_compared_scientific(holds, bound) for holds, bound in bounds))))


@cache
def _finite() -> Expr:
    """Excludes the numerals whose exponents overflow a float. Digits before the point add to the magnitude, so only
    one is allowed there once the exponent reaches 100."""

    def exponent_from(least: int) -> Expr:
        return seq(ANYTHING, _E, optional("+"), repeat("0"), both(_NATURAL, _compared(operator.ge, Decimal(least))))

    carried = seq(optional("-"), _DIGIT, _DIGIT, exponent_from(100))
    return Lexeme(Not(alt(exponent_from(sys.float_info.max_10_exp), carried)))


def _multiples(step: Fraction, rules: RuleList) -> Expr | None:
    """The multiples of `step` that have no exponent, by long division with a rule for each remainder. As with
    `_compared`, it holds some strings that are not numerals. Returns None if there are too many remainders."""
    places = zeros = 0
    while step.denominator > 1:
        step, places = step * 10, places + 1
    while step % 10 == 0:
        step, zeros = step / 10, zeros + 1
    modulus = step.numerator
    if modulus * (places + 1) > _MOST_REMAINDERS:
        return None

    def after_digit(remainder: int, rests: list[Expr]) -> list[Expr]:
        return [seq(str(digit), rests[(remainder * 10 + digit) % modulus]) for digit in range(10)]

    fractions = [NOTHING if remainder else repeat("0") for remainder in range(modulus)]
    for left in range(1, places + 1):  # from the last place back; a fraction that ends early is read with zeros
        ways = [after_digit(remainder, fractions) for remainder in range(modulus)]
        fractions = [rules.define(alt(*ways[each], _end(each, left, modulus))) for each in range(modulus)]
    wholes: list[Expr] = [*(names := [rules.reserve() for _ in range(modulus)])]
    for remainder, name in enumerate(names):
        ending = seq("0" * zeros, alt(seq(".", fractions[remainder]), _end(remainder, places, modulus)))
        rules.add(name, alt(*after_digit(remainder, wholes), ending))
    return alt(seq(optional("-"), wholes[0]), _equal(Decimal(0)))


def _end(remainder: int, places_left: int, modulus: int) -> Expr:
    return NOTHING if remainder * 10**places_left % modulus else EMPTY


def bounds_of(shape: Shape) -> list[tuple[_Comparison, Decimal]]:
    """The comparisons that a number must pass: `holds(number, bound)` for each pair (holds, bound)."""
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
    """The numerals that compare so with `bound`. It holds other strings too, so intersect it with the numerals."""
    above = _larger(bound)
    if bound < 0:
        above = alt(seq(_DIGIT, ANYTHING), both(seq("-", Not(above)), Not(_equal(bound))))
    if holds in (operator.ge, operator.lt):
        above = alt(above, _equal(bound))
    return above if holds in (operator.ge, operator.gt) else Not(above)


def _compared_scientific(holds: _Comparison, bound: Decimal) -> Expr:
    """As `_compared`, for numerals with an exponent and one non-zero digit before the point."""
    wants_above = holds in (operator.ge, operator.gt)
    if not bound:
        return seq(_DIGIT if wants_above else "-", ANYTHING)
    sign, digits, _ = bound.as_tuple()
    power, mantissa = Decimal(bound.adjusted()), Decimal((sign, digits, 1 - len(digits)))

    def exponent(compare: _Comparison) -> Expr:
        plus, minus = (both(_NATURAL, _compared(*it)) for it in ((compare, power), (_MIRRORED[compare], -power)))
        return seq(_E, alt(seq(optional("+"), repeat("0"), plus), seq("-", repeat("0"), minus)))

    same_sign, other_sign = (seq("-", _MANTISSA), _MANTISSA) if sign else (_MANTISSA, seq("-", _MANTISSA))
    wants_larger = wants_above != bool(sign)
    return alt(
        seq(same_sign, exponent(operator.gt if wants_larger else operator.lt)),
        seq(both(same_sign, _compared(holds, mantissa)), both(exponent(operator.ge), exponent(operator.le))),
        NOTHING if wants_larger else seq(other_sign, _E, ANYTHING),
    )


def _parts(value: Decimal) -> tuple[str, str]:
    whole, _, fraction = format(value.copy_abs(), "f").partition(".")
    return whole, fraction.rstrip("0")


def _equal(value: Decimal, is_bare: bool = False) -> Expr:
    whole, fraction = _parts(value)
    sign = optional("-") if not value else "-" if value < 0 else EMPTY
    if is_bare:
        return NOTHING if fraction else seq(sign, whole)
    return seq(sign, whole, seq(f".{fraction}", repeat("0")) if fraction else _ZERO_FRACTION)


def _larger(bound: Decimal) -> Expr:
    """The unsigned numerals above the bound's magnitude."""
    whole, fraction = _parts(bound)
    leading = whole.rstrip("0")
    higher = [seq(whole[:index], _digits_above(int(digit))) for index, digit in enumerate(leading)]
    higher.append(seq(leading, repeat("0"), _digits_above(0)))
    as_long = both(seq(alt(*higher), repeat(_DIGIT)), repeat(_DIGIT, len(whole), len(whole)))
    ways = [seq(alt(repeat(_DIGIT, len(whole) + 1), as_long), _FRACTION)]
    for index, digit in enumerate(fraction):
        ways.append(seq(f"{whole}.{fraction[:index]}", _digits_above(int(digit)), repeat(_DIGIT)))
    return alt(*ways, seq(f"{whole}.{fraction}", repeat("0"), _digits_above(0), repeat(_DIGIT)))
