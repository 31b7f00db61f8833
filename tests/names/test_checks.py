"""`Constraint.where`, and the checks that come with a schema or a Pydantic model."""

import json
import pickle

import pydantic
import pytest

import grammarc

NUMBER = grammarc.from_regex("[0-9]+")
ORDER = grammarc.compile('%output chars\n%ignore " "\nOrder -> Item ("," Item)*\nItem -> /[a-z]+/')


def is_even(text, record):
    return int(text) % 2 == 0 or f"{text} is odd"


def in_stock(text, record):
    return text in record["stock"] or f"{text} is sold out"


def test_a_check_holds_wherever_an_output_is_judged():
    language = NUMBER.where(is_even).bind()
    assert [language.accepts(it) for it in ("12", "13", "x")] == [True, False, False]
    assert [language.distance(it) for it in ("12", "13", "12xx")] == [0, 1, 2]
    assert [it.message for it in language.explain("13")] == ["13 is odd"]
    assert language.broken("13") == ("where(is_even)",)
    assert language.recover("```\n12\n```").output == "12"
    assert all(int(text) % 2 == 0 for text in language.sample(8))
    with pytest.raises(grammarc.RecoveryError, match="13 is odd"):
        language.recover("```\n13\n```")
    with pytest.raises(grammarc.InputError, match="only a valid output"):
        language.parse("13")


def test_where_leaves_its_constraint_as_it_was_and_checks_add_up():
    small = NUMBER.where(is_even).where(lambda text, record: len(text) < 3)
    assert [small.bind().accepts(it) for it in ("12", "13", "124")] == [True, False, False]
    assert NUMBER.bind().accepts("13") and small.bind().unchecked.accepts("13")


def test_a_check_sees_only_what_the_spec_accepts_and_has_the_whole_record():
    seen = []
    language = NUMBER.where(lambda *given: not seen.append(given)).bind_example({"input": "q", "note": [1]})
    assert (language.accepts("x"), language.accepts("1"), language.accepts("1")) == (False, True, True)
    assert seen == [("1", {"input": "q", "note": [1]})]


def test_a_repair_passes_the_check_or_there_is_none():
    assert NUMBER.where(is_even).bind().repair("12x").output in ("12", "120")
    never = NUMBER.where(lambda text, record: "it is never right").bind()
    for call in (lambda: never.repair("1"), never.sample):
        with pytest.raises(grammarc.NoRepairError):
            call()


def test_a_rules_check_gets_its_text_without_filler_and_bars_a_prefix_once_the_rule_ends():
    language = ORDER.where(in_stock, rule="Item").bind_example({"input": "", "stock": ["tea", "soup"]})
    assert language.accepts(" tea , soup") and not language.accepts("tea, cake")
    assert language.prefix().extend("tea, cake") and not language.prefix().extend("tea, cake,")
    [problem] = language.explain("tea, cake, soup")
    assert (problem.message, problem.column) == ("cake is sold out", 6)
    matcher = language.matcher([None, b"tea", b"cake", b","], [0])
    assert matcher.advance(2) and not matcher.fork().advance(3) and not matcher.valid


@pytest.mark.parametrize(
    ("check", "message"),
    [(lambda text, record: 1 / 0, "raised ZeroDivisionError"), (lambda text, record: None, "must return True")],
)
def test_a_faulty_check_is_named(check, message):
    with pytest.raises(grammarc.InputError, match=message):
        NUMBER.where(check).bind().accepts("1")


def test_a_rule_must_exist():
    with pytest.raises(grammarc.InputError, match=r"Itme.*Item"):
        ORDER.where(in_stock, rule="Itme")


def test_checks_survive_a_pickle():
    language = ORDER.where(in_stock, rule="Item").bind_example({"input": "", "stock": ["tea"]})
    again = pickle.loads(pickle.dumps(language))
    assert (again.accepts("tea"), again.accepts("cake"), again.unchecked.accepts("cake")) == (True, False, True)


def test_an_export_or_a_lattice_refuses_a_check_by_name():
    language = NUMBER.where(is_even).bind()
    with pytest.raises(grammarc.LimitError, match="exact=False"):
        language.export()
    with pytest.raises(grammarc.InputError, match=r"where\(is_even\)"):
        language.lattice("01", 2)
    assert language.export(exact=False) == NUMBER.bind().export(exact=False)


def test_the_reward_knows_of_checks_and_of_the_records_columns():
    reward = grammarc.reward(ORDER.where(in_stock, rule="Item"))
    assert reward(completions=["tea", "tea"], prompts=["", ""], stock=[["tea"], ["soup"]]) == [1.0, 0.5]


class Stay(pydantic.BaseModel):
    first: int
    last: int

    @pydantic.model_validator(mode="after")
    def in_order(self):
        if self.last < self.first:
            raise ValueError("the stay ends before it begins")
        return self


def test_a_pydantic_validator_is_a_check():
    language = pickle.loads(pickle.dumps(grammarc.from_json_schema(Stay))).bind()
    assert language.accepts('{"first": 1, "last": 2}') and not language.accepts('{"first": 3, "last": 2}')
    assert "ends before it begins" in language.explain('{"first": 3, "last": 2}')[0].message


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"type": "array", "uniqueItems": True}, [1, "1", {"a": 1}, {"a": 2}], [{"a": 1}, 2, {"a": 1.0}]),
        ({"type": "array", "items": {"type": "string"}, "uniqueItems": True}, ["a", "b"], ["a", "b", "a"]),
        ({"allOf": [{"properties": {"a": {}}}], "unevaluatedProperties": False}, {"a": 1}, {"a": 1, "b": 2}),
        ({"prefixItems": [{"type": "integer"}], "unevaluatedItems": False}, [1], [1, 2]),
        ({"type": "object", "minProperties": 3}, {"a": 1, "b": 2, "c": 3}, {"a": 1, "b": 2}),
        ({"multipleOf": 10007}, 20014, 20015),
        ({"type": "string", "pattern": r"^(.)\1$"}, "aa", "ab"),
        ({"not": {"type": "array", "uniqueItems": True}}, ["a", "a"], ["a", "b"]),
        ({"oneOf": [{"type": "array", "uniqueItems": True}, {"type": "array", "maxItems": 1}]}, ["a", "b"], ["a"]),
    ],
)
def test_a_keyword_that_no_grammar_can_state_is_a_check(schema, valid, invalid):
    language = grammarc.from_json_schema(schema).bind()
    assert language.accepts(json.dumps(valid)) and language.prefix().extend(json.dumps(valid)).valid
    assert not language.accepts(json.dumps(invalid)) and language.explain(json.dumps(invalid))


def test_a_repair_drops_the_items_that_repeat():
    language = grammarc.from_json_schema({"type": "array", "items": {"type": "string"}, "uniqueItems": True}).bind()
    assert json.loads(language.repair('["ab", "cd", "ab", "cd"]').output) == ["ab", "cd"]
