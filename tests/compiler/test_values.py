"""Maps, lists of integers and ranges, from the spec to the language."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

import grammarc
from tests.spec.syntax.tables import check

ROLES = 'param roles = {"buy": ["who", "what"], "sleep": "who"}\n'
CHARS = "%output chars\n"
FRAME = ROLES + "require any(copy(verb) one_of(roles[verb])* for verb in roles)"


@pytest.mark.parametrize(
    ("spec", "params", "valid", "invalid"),
    [
        (FRAME, {}, ["buy who what", "sleep who"], ["sleep what", "who"]),
        (FRAME, {"roles": {"go": ["to"], 7: [1, 2]}}, ["go to", "7 2"], ["buy who", "go 1"]),
        (ROLES + "require one_of(keys(roles)) one_of(roles) one_of(values(roles))", {}, ["buy sleep what"], ["buy"]),
        (ROLES + 'require one_of(get(roles, input, ["none"])){len(roles)}', {"input": "x"}, ["none none"], ["who who"]),
        (ROLES + "require one_of(roles[input])", {"input": "buy"}, ["what"], ["buy"]),
        ("param m: map\nrequire all(.* copy(k) copy(m[k]) .* for k in m)", {"m": {"a": "b c"}}, ["x a b c"], ["a b"]),
        ('param m = {"a": 2}\nrequire any(copy(k){m[k]} for k in m)', {}, ["a a"], ["a"]),
        ("param m: map = {}\nrequire one_of(m)?", {}, [""], ["a"]),
        ("param ids: list\nrequire one_of(ids)+", {"ids": [3, -10, "x"]}, ["3 -10 x"], ["10"]),
        ('param ids = [1, -2]\nrequire any(copy("d" + i) copy(i * 2) for i in ids)', {}, ["d-2 -4"], ["d1 1"]),
        ('param ids: list\nrequire any("a"{n} for n in ids)', {"ids": np.array([1, 3])}, ["a", "a a a"], ["a a"]),
        ("param v: list\nrequire copy(v[len(v) - 1]){count(/\\d/, v)}", {"v": [1, 2, "z"]}, ["z z"], ["z"]),
        ('param v: list\nrequire one_of(lower(v) + ["x"]) copy(upper(v[0]))', {"v": ["Ab"]}, ["ab AB"], ["Ab AB"]),
        ("require any(copy(i) copy(i + 1) for i in range(1, len(input)))", {"input": "a b c"}, ["2 3"], ["3 4", "0 1"]),
        ("require any(any(copy(i) copy(j) for j in range(i, 3)) for i in range(3))", {}, ["0 2", "1 1"], ["2 1"]),
        ("require all(.* copy(i) .* for i in range(30))", {}, [" ".join(map(str, range(30)))], ["0 1"]),
        ("require all(copy(i) for i in range(5, 2))", {}, ["anything"], []),
        ('param n = 4\nrequire copy("n=" + str(n))', {}, ["n=4"], ["n=5"]),
        (CHARS + 'require permutation(range(1, 4), ">")', {}, ["3>1>2"], ["1>2", "1>2>2", "0>1>2"]),
        (CHARS + 'param v: list\nrequire permutation(v, " ")', {"v": "[10, 1]"}, ["1 10"], ["1 1"]),
        (CHARS + 'Id -> one_of(range(12))\nrequire Id ("," Id)* & distinct(Id)', {}, ["1,11,0"], ["11,11", "12"]),
        ("Id -> any(copy(i) for i in range(9))\nrequire Id{2} & distinct(Id)", {}, ["1 8"], ["8 8"]),
    ],
)
def test_a_spec_reads_its_values(spec, params, valid, invalid):
    language = grammarc.compile(spec).bind(**params)
    check(language, [*valid, *(language.repair(text).output for text in invalid)], invalid)


ARROW_MAP = pa.array([{"go": ["to"]}], pa.map_(pa.string(), pa.list_(pa.string())))
ARROW_STRUCT = pa.array([{"go": ["to"]}, {"buy": ["who"]}])


@pytest.mark.parametrize(
    "roles", ['{"go": ["to"]}', {"go": np.array(["to"])}, ARROW_MAP.to_pylist()[0], ARROW_STRUCT.to_pylist()[0]]
)
def test_a_map_comes_in_several_forms(roles):
    language = grammarc.compile(FRAME).bind_example({"input": "", "roles": roles})
    check(pickle.loads(pickle.dumps(language)), ["go to"], ["buy"])


def test_examples_with_different_maps_do_not_share_a_language():
    constraint = grammarc.compile(FRAME)
    assert [constraint.bind(roles={"a": [role]}).accepts("a x") for role in "xyx"] == [True, False, True]
    assert 'roles: map = {"buy": ["who", "what"]' in constraint.summary()


@pytest.mark.parametrize(
    ("spec", "params", "message"),
    [
        (FRAME, {"roles": ["ab"]}, "must be a map"),
        (FRAME, {"roles": {"a": {"b": 1.5}}}, "must be a map"),
        (FRAME, {"roles": "a: b"}, "written as JSON"),
        ("param v: list\nrequire one_of(v)", {"v": [True]}, "texts or integers"),
        (ROLES + "require one_of(roles[input])", {"input": "buyy"}, ":2:21: .*no key 'buyy'; did you mean 'buy'"),
        (ROLES + 'require copy(roles["buy"])', {}, "copy needs a text, but this is a list for this example"),
        (ROLES + 'require one_of(["a"] + roles["sleep"])', {}, "needs a list, but this is a text"),
        ('param v: list\nrequire any("a"{n} for n in v)', {"v": ["x"]}, "a count needs an integer"),
        ("param v: list\nrequire any(copy(n * 2) for n in v)", {"v": ["x"]}, "needs an integer"),
        ("param v: list\nrequire copy(v[1])", {"v": ["x"]}, "no item at 1"),
    ],
)
def test_a_value_that_does_not_suit_is_named(spec, params, message):
    with pytest.raises(grammarc.InputError, match=message):
        grammarc.compile(spec).bind(**params).accepts("")


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("param m: map\nrequire copy(m)", "needs a text, but this is a map"),
        ('require one_of(range("a"))', "range needs an integer"),
        ("require one_of(range(1, 2, 3))", "takes 1 or 2 values"),
        ("require one_of(keys(input))", "keys needs a map"),
        ("require copy(input[0])", "needs a map or a list"),
        ('param m = {"a": 1, "a": 2}', 'the key "a" already'),
        ('param m = {"a": input}', "entries of a map"),
        ("param v = [input]", "items of a list"),
    ],
)
def test_a_mistake_shows_before_any_example(spec, message):
    with pytest.raises(grammarc.SpecError, match=message):
        grammarc.compile(spec)


@pytest.mark.parametrize(
    "body", ["one_of(range(10 * 100_000_000_000))", "any(any(copy(i) for i in range(900)) for j in range(900))"]
)
def test_long_ranges_meet_a_limit(body):
    with pytest.raises(grammarc.LimitError):
        grammarc.compile(f"require {body}", limits=grammarc.Limits(states=5000)).bind().accepts("")


def test_a_missing_integer_is_named():
    language = grammarc.compile("require all(.* copy(i) .* for i in range(15))").bind()
    [problem] = language.explain(" ".join(map(str, range(14))))
    assert problem.expected == ("14",)
