"""Pydantic's own verdict, in JSON mode, is the truth about a model."""

import datetime
import enum
import fractions
import ipaddress
import json
import re
from decimal import Decimal
from typing import Annotated, Literal

import pydantic
import pytest
from pydantic import Field

import grammarc

Level = enum.IntEnum("Level", "LOW HIGH")
Colour = enum.StrEnum("Colour", "red blue")
CASES = [
    (Decimal, ["1.5", 2, "-3"], ["free", "", "NaN"]),
    (Annotated[Decimal, Field(gt=1, max_digits=4, decimal_places=2)], ["99.99", 1.5], ["100", "1.555", "1", 0.5]),
    (Annotated[Decimal, Field(max_digits=3)], ["999", "1.25", "0.125"], ["1000", "12.25"]),
    (Annotated[Decimal, Field(decimal_places=1)], ["12.50"], ["0.25"]),
    (dict[int, str], [{"1": "a", "-20": ""}], [{"a": "a"}, {"1.5": "a"}]),
    (dict[Annotated[int, Field(gt=0, multiple_of=3)], None], [{"3": None}], [{"0": None}, {"4": None}]),
    (dict[Annotated[str, Field(pattern="^a", max_length=3)], int], [{"ab": 1}], [{"b": 1}, {"abcd": 1}, {"a": []}]),
    (dict[Level, None], [{"1": None}], [{"3": None}]),
    (dict[Colour, None], [{"red": None}], [{"1": None}]),
    (dict[Literal["a", "b"], None], [{"a": None}], [{"c": None}]),
    (dict[bool, None], [{"true": None}], [{"maybe": None}]),
    (datetime.time, ["09:30:00", "09:30", "09:30:00.5Z"], ["24:00:00", "9"]),
    (datetime.datetime, ["2024-02-29T09:30:00", "2024-01-01 09:30+01:00"], ["2023-02-29T09:30:00"]),
    (pydantic.AwareDatetime, ["2024-01-01T09:30:00Z"], ["2024-01-01T09:30:00"]),
    (pydantic.NaiveDatetime, ["2024-01-01T09:30:00"], ["2024-01-01T09:30:00Z"]),
    (datetime.timedelta, ["PT1.5S", "-P1Y2D", "PT1H5S"], ["P", "soon", "P9999999999D"]),
    (Annotated[str, Field(pattern=r"^\w+$")], ["José"], ["a b"]),
    (Annotated[str, Field(pattern=re.compile("^ab$", re.I))], ["AB"], ["abc"]),
    (Annotated[str, Field(pattern="(?i)^ab$")], ["AB"], ["abc"]),
    (Annotated[float, Field(ge=1e-7, le=1e20)], [1e-7, 1e20, 100.0], [9e-8, 1.1e20]),
    (pydantic.StrictInt, [1], [1.0]),
    (pydantic.HttpUrl, ["https://me:pw@a.org:65535/é?q", "http://[::1]"], ["ftp://a.org", "http://a:65536", "http://"]),
    (pydantic.AnyUrl, ["file:///tmp/a", "urn:a:b", "redis://h:6379/0"], ["a.org", "http://1.2.3.999"]),
    (pydantic.UUID4, ["12345678-1234-4234-8234-123456789abc"], ["12345678-1234-1234-8234-123456789abc"]),
    (ipaddress.IPv6Address, ["::1", "1:2:3:4:5:6:7:8", "::ffff:1.2.3.4"], ["1::2::3", "1:2"]),
    (fractions.Fraction, ["1/3", 2], ["half"]),
    (set[str], [["a", "b"], ["a", "a"]], [[1]]),
    (Annotated[set[Colour], Field(min_length=2)], [["blue", "red"]], [["red", "red"]]),
]


def is_valid(adapter, text):
    try:
        adapter.validate_json(text)
    except pydantic.ValidationError:
        return False
    return True


@pytest.mark.parametrize(("kind", "valid", "invalid"), CASES)
def test_a_type_agrees_with_pydantic(kind, valid, invalid, samples=25):
    adapter = pydantic.TypeAdapter(kind)
    language = grammarc.from_json_schema(adapter).bind()
    for value in [*valid, *invalid]:
        expected, text = any(value is each for each in valid), json.dumps(value)
        assert (language.accepts(text), is_valid(adapter, text)) == (expected, expected), text
    assert [text for text in language.sample(samples) if not is_valid(adapter, text)] == []


def test_an_exponent_in_a_bounded_float():
    language = grammarc.from_json_schema(pydantic.TypeAdapter(Annotated[float, Field(le=100)])).bind()
    assert language.accepts("1e2") and not language.accepts("1.1e2")


def test_what_only_pydantic_can_check_is_named():
    (warning,) = grammarc.from_json_schema(pydantic.TypeAdapter(pydantic.PastDate)).warnings
    assert "Pydantic also checks its bounds" in warning
    with pytest.raises(grammarc.SpecError, match="ipv4network"):
        grammarc.from_json_schema(pydantic.TypeAdapter(ipaddress.IPv4Network))
