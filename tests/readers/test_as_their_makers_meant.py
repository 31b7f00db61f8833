"""Patterns, aliases and bounds, each judged as the engine that it was written for judges it."""

import itertools
import json
from typing import Annotated

import pydantic
import pytest
from pydantic import AfterValidator, AliasChoices, AliasPath, Field
from pydantic.alias_generators import to_camel

import grammarc


def assert_agrees(kind, values):
    adapter, verdicts = pydantic.TypeAdapter(kind), set()
    language = grammarc.from_json_schema(adapter).bind()
    for text in map(json.dumps, values):
        try:
            adapter.validate_json(text)
        except pydantic.ValidationError:
            verdicts.add(False)
            assert not language.accepts(text), text
        else:
            verdicts.add(True)
            assert language.accepts(text), text
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("pattern", "valid", "invalid"),
    [
        (r"^[\w-.]+$", "a-b.c", "a,b"),
        (r"^[+-\d]+$", "+-1", ","),
        (r"^\p{Script=Greek}+$", "αβ", "ab"),
        (r"^[^\p{sc=Grek}]+$", "ab", "aβ"),
        (r"^\p{Alphabetic}+$", "aⅣ雪", "a1"),
        (r"^\ud83d\ude00+$", "😀😀", "😁"),
        (r"^[\uD83D\uDE00-\uD83D\uDE01]$", "😁", "😂"),
    ],
)
def test_patterns_of_ecma_262(pattern, valid, invalid):
    language = grammarc.from_json_schema({"pattern": pattern}).bind()
    assert [language.accepts(json.dumps(it)) for it in (valid, invalid)] == [True, False]


def test_an_unknown_property_is_named():
    with pytest.raises(grammarc.SpecError, match="Elvish"):
        grammarc.from_json_schema({"pattern": r"\p{Script=Elvish}"})


@pytest.mark.parametrize("pattern", [r"^\p{Han}+$", r"\Aab\z", r"^[[:alpha:]]+$", r"^[^[:digit:]x]+$", r"^\pL\x{62}$"])
def test_patterns_of_pydantic(pattern):
    assert_agrees(Annotated[str, Field(pattern=pattern)], ["雪", "ab", "ab\n", "é", "1", "x", ":]", ""])


def objects(keys, values=(1, "x")):
    for chosen in itertools.product([..., *values], repeat=len(keys)):
        yield {key: value for key, value in zip(keys, chosen, strict=True) if value is not ...}


@pytest.mark.parametrize("extra", ["ignore", "forbid"])
@pytest.mark.parametrize("default", [..., 0])
def test_each_name_of_a_field(extra, default):
    class ByName(pydantic.BaseModel, populate_by_name=True, extra=extra):
        size: int = Field(default, alias="Size")
        count: int = Field(validation_alias=AliasChoices("n", "number"))

    assert_agrees(ByName, objects(["size", "Size", "count", "n", "number"]))


def test_a_path_to_a_field():
    @pydantic.dataclasses.dataclass
    class Nested:
        size: int = Field(validation_alias=AliasChoices(AliasPath("box", "sizes", 1), "size"))

    boxes = [1, "x", {}, {"sizes": [1]}, {"sizes": ["x", 2]}, {"sizes": [1, "x"]}]
    assert_agrees(Nested, objects(["box", "size"], boxes))


def test_a_large_model_takes_all_its_aliases_or_all_its_names():
    names = [f"field_{letter}" for letter in "abcdefghijklmnopqrst"]
    config = pydantic.ConfigDict(alias_generator=to_camel, populate_by_name=True)
    large = pydantic.create_model("Large", __config__=config, **dict.fromkeys(names, (int, ...)))
    keys = [names, list(map(to_camel, names)), names[1:]]
    assert_agrees(large, [dict.fromkeys(own, value) for own in keys for value in (1, "x")])


def test_a_function_may_choose_among_branches_that_overlap():
    class Cat(pydantic.BaseModel):
        name: str

    class Dog(Cat):
        barks: bool = True

    choose = pydantic.Discriminator(lambda value: "dog" if "barks" in value else "cat")
    pet = Annotated[Annotated[Cat, pydantic.Tag("cat")] | Annotated[Dog, pydantic.Tag("dog")], choose]
    assert_agrees(pet, [{"name": "a"}, {"name": "a", "barks": False}, {"name": 1}, {}])
    with pytest.raises(grammarc.RecoveryError, match="barks"):
        grammarc.from_json_schema(pydantic.TypeAdapter(pet)).bind().recover('{"name": "a", "barks": []}')


def same(value):
    return value


@pytest.mark.parametrize(
    "kind",
    [
        Annotated[str, AfterValidator(same), Field(pattern="^a")],
        Annotated[str, Field(pattern="b$"), AfterValidator(same), Field(pattern="^a", max_length=2)],
        Annotated[int, AfterValidator(same), Field(le=5, gt=1)],
        Annotated[list[int], AfterValidator(same), Field(max_length=1)],
        Annotated[int | float | None, Field(le=5)],
    ],
)
def test_bounds_after_a_validator_and_on_a_union(kind):
    assert_agrees(kind, ["ab", "b", "abb", 1, 5, 6, 5.5, None, [1], [1, 2]])


@pytest.mark.parametrize("keyword", ["dependentRequired", "dependencies"])
def test_a_tools_key_may_be_called_optional(keyword):
    parameters = {"properties": {"optional": {}, "b": {}}, keyword: {"optional": ["b"]}}
    language = grammarc.from_tools([{"name": "f", "parameters": parameters}]).bind()
    calls = ({"name": "f", "arguments": it} for it in ({"optional": 1}, {"optional": 1, "b": 2}))
    assert [language.accepts(json.dumps(call)) for call in calls] == [False, True]
