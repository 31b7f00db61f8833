import json
import pickle
import random

import pydantic
import pytest

import grammarc
from benchmarks.recovery.damage import DAMAGES
from benchmarks.recovery.judges import keeps_what_was_written, leaves

STAFF = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 12},
        "role": {"enum": ["admin", "user"]},
        "age": {"type": "integer", "maximum": 120},
        "boss": {"type": ["string", "null"]},
        "tags": {"type": "array", "items": {"type": "string"}},
        "active": {"type": "boolean"},
    },
    "required": ["name", "role", "age"],
    "additionalProperties": False,
}
BO = {"name": "Bo", "role": "user", "age": 30}
TEXT, OTHER = json.dumps(BO), json.dumps(BO | {"role": "admin"})
staff, any_json = grammarc.from_json_schema(STAFF).bind(), grammarc.load("json").bind()


def recovered(language, text):
    """Whatever comes back is valid, and its fixes lead to it."""
    found = language.recover(text)
    assert language.accepts(found.output)
    rebuilt = text
    for fix in reversed(found.fixes):
        assert rebuilt[fix.position : fix.position + len(fix.old)] == fix.old
        rebuilt = rebuilt[: fix.position] + fix.new + rebuilt[fix.position + len(fix.old) :]
    assert rebuilt == found.output
    return found


def with_member(member):
    return f"{TEXT[:-1]}, {member}}}"


@pytest.mark.parametrize(
    ("text", "more"),
    [
        (with_member('"boss": None'), {"boss": None}),
        (repr(BO), {}),
        (TEXT.replace("user", "ADMIN"), {"role": "admin"}),
        ("Sure! Here it is: {name: 'Bo', role: 'USER', age: '30', boss: None,}", {"boss": None}),
        (f"Here you are.\n```json\n{TEXT}\n```\nIt has {{three}} keys [1].", {}),
        (with_member('"boss": "A\nB"'), {"boss": "A\nB"}),
        (f"I first thought of {OTHER}, but it is:\n{TEXT}", {}),
        (f"{TEXT}\n<think>or {OTHER}</think>", {}),
        (f"perhaps {OTHER}</think>{TEXT}", {}),
        (f"{TEXT} [3]", {}),
        (f'{TEXT}\nHere {{"age": 30}} is a guess, and [1, 2] are sources.', {}),
        (f'Use {{ to open, and " to quote :-[ ok\n{TEXT}', {}),
        (f"Of the list [1, 2 and so on, take {TEXT}", {}),
        (f"{TEXT}\nThe schema was:\n{json.dumps(STAFF)}", {}),
        (TEXT.replace('Bo"', "Bo'"), {}),
        (f"[Step 1 of 2] {TEXT}", {}),
        (f'The form is {{"name": ..., "age": ...}}, so:\n{TEXT}', {}),
        (f'Here is the "record": {TEXT}', {}),
        (with_member('"boss": "</think> ```"') + " Done.", {"boss": "</think> ```"}),
        (with_member('"tags": "a", "active": "True"'), {"tags": ["a"], "active": True}),
        (with_member('"Boss": 5, "x": [1], "y": 2'), {"boss": "5"}),
        ("{x: 1, y: 2, Name: Bo, role: user, age: 30, z: 3}", {}),
        (with_member('"age": 30'), {}),
    ],
)
def test_the_data_is_kept(text, more):
    found = recovered(staff, text)
    assert (found.value, found.truncated) == (BO | more, False)


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (TEXT.replace("30", "360"), "/age: 360 is above the maximum, 120"),
        ('{"name": "Bo", "role": "user"}', '"age" is missing'),
        ("I can't share that.", "no answer"),
        ("", "no answer"),
        (TEXT.replace("Bo", "B" * 13), "/name"),
        (TEXT.replace("user", "users"), "/role"),
        (TEXT.replace("30", '"30.5"'), "/age"),
        (TEXT.replace("30", "null"), "/age"),
        (with_member('"age": 31'), "/age comes twice"),
        (with_member('"tags": "[1, 2"'), "/tags"),
        (f"Draft: {TEXT}\nFinal: {TEXT.replace('30', '360')}", "two answers"),
        (f"Draft: {TEXT}\nFinal: {TEXT.replace('30', '@')}", "two answers"),
        (f'{TEXT}\nCorrection: {{"age": 31}}', "two answers"),
        (with_member("'boss': u'Al'"), "a quote is astray"),
        (with_member('"activ": true'), "did you mean 'active'"),
        (with_member('"x": {}, "y": 1') + "}", "a bracket is astray"),
        (f"<think>{TEXT}", "no answer"),
        (f'{{"draft": {TEXT}, "sure": false}}', "is missing"),
        (f'{{"draft": {TEXT}, @ "final": {OTHER}}}', "cannot be read"),
        (f"[{TEXT}, {OTHER}]", "expected an object"),
        (f'{TEXT}, "boss": "Al"}}', "cannot be read"),
        (f'"n": 1, "person": {TEXT}}}', "only a part"),
        ('{"name": "Bo", "role": "us', "cut off"),
        ("{name: string, role: user, age: 3}", "cannot be read"),
    ],
)
def test_what_would_have_to_be_invented_is_refused(text, why):
    with pytest.raises(grammarc.RecoveryError, match=why):
        staff.recover(text)


@pytest.mark.parametrize("brackets", ["`{", "`{}`", "`{}`, as above."])
def test_brackets_that_a_later_sentence_shows_are_no_answer(brackets):
    assert staff.recover(f"```json\n{TEXT}\n```\nWrap it in curly brackets {brackets}").output == TEXT


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('{"a": "he said "hi", then "bye"", "b": "5" tall"}', {"a": 'he said "hi", then "bye"', "b": '5" tall'}),
        ('{"a": 1 "b": "x""c": [1 2,, 3,],} // done', {"a": 1, "b": "x", "c": [1, 2, 3]}),
        (
            "{“a”: “b”, 'c': 'it's', d: two words, /* } */ e: (1, .5)}",
            {"a": "b", "c": "it's", "d": "two words", "e": [1, 0.5]},
        ),
        (r'{"p": "C:\new\data", "q": "\d+", "r": "C:\x\"}', {"r": "C:\\x\\", "p": r"C:\new\data", "q": r"\d+"}),
        ('{"a": "x, "b": "y"}', {"a": "x", "b": "y"}),
        ('{"a":"x", b:1, c:2, d:3, e:"y"}', {"a": "x", "b": 1, "c": 2, "d": 3, "e": "y"}),
        ('["x", None, True False, None, None, "y"]', ["x", None, True, False, None, None, "y"]),
        ("{on: 2024-01-05, zip: 01234, at: http://a.b/c}", {"on": "2024-01-05", "zip": "01234", "at": "http://a.b/c"}),
        ('{{"a": 1}}', {"a": 1}),
        ('[{"a": 1}{"a": 2}]', [{"a": 1}, {"a": 2}]),
        ("The answer is 42.", 42),
        ("```json\n[3]\n```", [3]),
        ("[1, 2, 3]\nas in [4]", [1, 2, 3]),
        ("{'a': '\ud800 😀'}", {"a": "\ud800 😀"}),
        ("[" * 40 + "'a'" + "]" * 40, json.loads("[" * 40 + '"a"' + "]" * 40)),
    ],
)
def test_any_json(text, value):
    found = recovered(any_json, text)
    assert (found.value, found.truncated) == (value, False)


@pytest.mark.parametrize(
    "text",
    ["I can't do 3 things [sorry].", "See [1] and {}, too.", '{"a": NaN}', "[1, 2, ...]", '["x" and "y"]', "[1,000]"],
)
def test_prose_and_placeholders_are_no_json(text):
    with pytest.raises(grammarc.RecoveryError):
        any_json.recover(text)


def test_readings_of_equal_cost_are_both_shown():
    with pytest.raises(grammarc.RecoveryError, match="two ways") as caught:
        any_json.recover(r'["a\nb \d"]')
    assert set(str(caught.value).split("\n")[1:]) == {r'["a\nb \\d"]', r'["a\\nb \\d"]'}
    with pytest.raises(grammarc.RecoveryError):
        grammarc.from_json_schema({"enum": ["ab", "AB"]}).bind().recover('"Ab"')


@pytest.mark.parametrize("frame", ["{}", "Sure:\n```json\n{}", "```json\n{}\n```\nDone."])
def test_a_cut_at_any_character(frame):
    whole = {"a": [1, -2.5, True, None], "b": {"c": 'x "é"\n', "d": []}, "e": "😀"}
    text = json.dumps(whole)
    for end in range(6, len(text)):
        found = recovered(any_json, frame.format(text[:end]))
        assert found.truncated and json.dumps(found.value, ensure_ascii=False).encode()
        assert keeps_what_was_written(found.value, whole, text[:end]), text[:end]


def test_a_cut_drops_only_the_unfinished_value():
    assert recovered(any_json, '{"a": 1, "b": "').value == {"a": 1}
    language = grammarc.from_json_schema({"type": "array", "items": STAFF}).bind()
    assert recovered(language, f'[{TEXT}, {{"na').value == [BO]
    with pytest.raises(grammarc.RecoveryError, match="cut off"):
        language.recover(f'[{TEXT}, {{"name": "Al", "ro')
    assert recovered(language, f"Only {TEXT}").value == [BO]
    with pytest.raises(grammarc.RecoveryError):
        language.recover(f"{TEXT}\nand also {OTHER}")


class Pet(pydantic.BaseModel):
    legs: int = 4
    name: str
    toys: list[int] | None = None

    @pydantic.field_validator("name")
    @classmethod
    def is_named(cls, name):
        assert name != "?"
        return name


def test_a_pydantic_model_gives_its_instance():
    language = pickle.loads(pickle.dumps(grammarc.from_json_schema(Pet))).bind()
    assert recovered(language, "{name: Rex, toys: '7'}").value == Pet(name="Rex", legs=4, toys=[7])
    with pytest.raises(grammarc.RecoveryError, match="refuses"):
        language.recover('{"name": "?"}')


def test_defaults_and_bare_choices():
    schema = {"properties": {"a": {"default": 1}, "b": {}}, "required": ["a", "b"], "type": "object"}
    found = recovered(grammarc.from_json_schema(schema).bind(), '{"b": 2}')
    assert (found.value, [fix.kind for fix in found.fixes]) == ({"a": 1, "b": 2}, ["default"])
    with pytest.raises(grammarc.RecoveryError, match="cut off"):
        grammarc.from_json_schema(schema).bind().recover('{"b": 2, "a')
    with pytest.raises(grammarc.RecoveryError, match="missing"):
        grammarc.from_json_schema({"properties": {"size": {"default": 1}}, "required": ["size"]}).bind().recover(
            '{"sizes": 2}'
        )
    mood = grammarc.from_json_schema({"enum": ["good", "bad"]}).bind()
    assert [recovered(mood, text).value for text in ("Good.", "The mood is: bad", '"BAD"')] == ["good", "bad", "bad"]
    with pytest.raises(grammarc.RecoveryError):
        mood.recover("It is not good")


def random_value(rng, depth=0):
    if depth == 0 or (depth < 3 and rng.random() < 0.4):
        members = [random_value(rng, depth + 1) for _ in range(rng.randint(2, 4))]
        return members if depth and rng.random() < 0.5 else {f"key{n}": it for n, it in enumerate(members)}
    words = ["red", "it's", "a, b", "{x}", "[1]", "雪", "// no", "None", "x: y", "two\nlines", "```"]
    return rng.choice([True, False, None, rng.randint(-99, 99), 1.5, " ".join(rng.sample(words, 2))])


@pytest.mark.parametrize("seed", range(30))
def test_valid_text_is_unchanged_and_known_damage_is_undone(seed):
    rng = random.Random(seed)
    value = random_value(rng)
    text = json.dumps(value, indent=rng.choice([None, 1]))
    assert any_json.recover(text) == grammarc.Recovery(text, value, (), False, text)
    for kind, damage in DAMAGES.items():
        if kind != "cut" and (damaged := damage(value, {}, rng)):
            assert json.dumps(recovered(any_json, damaged).value) == json.dumps(value), damaged


@pytest.mark.parametrize("seed", range(10))
def test_after_random_damage_every_value_stands_in_the_text(seed):
    rng, kept = random.Random(seed), 0
    for _ in range(60):
        text = list(json.dumps(random_value(rng), ensure_ascii=False))
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(text))
            text[place : place + rng.randint(0, 1)] = rng.choice(["", *"\"',:{}[] \n"])
        text = "".join(text)
        assert bool(any_json.explain(text)) != any_json.accepts(text)
        try:
            found = recovered(any_json, text)
        except grammarc.RecoveryError:
            continue
        kept += 1
        for _, leaf in leaves(found.value):
            if isinstance(leaf, str):
                assert (
                    leaf.replace("\n", "") in text.replace("\\n", "").replace("\n", "").replace('\\"', '"')
                    or leaf in text
                )
            elif not (isinstance(leaf, bool) or leaf is None):
                assert str(abs(leaf)).removeprefix("0") in text
    assert kept


@pytest.mark.parametrize("prose", ["Nothing to see, it's all words. ", "{ [x] (", "["])
def test_a_long_text_with_no_answer_is_refused(prose):
    with pytest.raises(grammarc.RecoveryError):
        staff.recover(prose * ((1_000_000 if prose[0] == "N" else 20_000) // len(prose)))
