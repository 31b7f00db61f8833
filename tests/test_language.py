"""The compiler's API, as a user calls it."""

import json
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import grammarc
from grammarc import Edit

JSON = grammarc.load("json")


def test_the_first_example():
    language = grammarc.load("shift_reduce").bind("the ball is red")
    assert language.accepts("ssrr!ssr!rr!rr!")
    assert language.distance("ssrr!sr!rr!rr!") == 1
    assert "ssrr!ssr!rr!rr!" in [repair.output for repair in language.repairs("ssrr!sr!rr!rr!")]


def test_the_count_is_for_the_intersection_and_not_a_sum():
    language = grammarc.compile('%output chars\nrequire "a"*\nrequire len(output) <= 2').bind()
    assert language.distance("aab") == 1
    assert language.broken("aab") == ('require "a"*', "require len(output) <= 2")
    assert language.broken("aaa") == ("require len(output) <= 2",)
    assert language.broken("aa") == ()


def test_a_repair_has_the_type_of_its_output():
    language = grammarc.compile('S -> "the" ("cat" | "dog") "sat"').bind()
    assert language.repair(" the  cat\nsat ").output == " the  cat\nsat "
    assert language.repair("the  cat").output == "the cat sat"
    repair = language.repair(["a", "cat", "sat", "down"])
    assert repair.output == ["the", "cat", "sat"]
    assert repair.edits == (Edit("substitute", 0, "a", "the"), Edit("delete", 3, "down", None))


@pytest.mark.parametrize("ending", ['{"a": "xy', '{"a": [1, 22', '[{"a": tru', '{"a": {"b": [{"c": "xyzzy'])
def test_among_equal_repairs_nothing_is_lost(ending):
    assert JSON.bind().repair(ending).output.startswith(ending)


def test_a_caller_may_choose_the_open_symbols():
    language = grammarc.compile("%output chars\nS -> [a-z] [0-9]").bind()
    repairs = language.repairs("7", prefer=lambda position: ["?", "many", "q", "r"])
    assert [repair.output for repair in repairs] == ["q7", "r7"]


@pytest.mark.parametrize(
    ("output", "message"), [(None, "NoneType"), (b"[]", "bytes"), (["[]"], "one character"), ([1], "not 1")]
)
def test_a_wrong_kind_of_output_is_refused(output, message):
    with pytest.raises(grammarc.InputError, match=message):
        JSON.bind().distance(output)


def test_an_empty_language_names_the_lines_in_conflict():
    spec = '%output chars\nS -> "(" S ")" | ε\nrequire S\nrequire .*\nrequire len(output) == len(input)'
    constraint = grammarc.compile(spec)
    assert constraint.bind("two words").repair("").output == "()"
    with pytest.raises(grammarc.EmptyLanguageError) as caught:
        constraint.bind("one")
    assert str(caught.value) == (
        "no output satisfies `require len(output) == len(input)` (line 5) "
        "together with `require S` (line 3) for this example"
    )


def test_examples_that_differ_only_inside_a_comprehension_do_not_share_a_language():
    constraint = grammarc.compile("param tags: list\nparam n: int\nrequire any(copy(t + input){n} for t in tags)")
    for tags, text, n in [(["a"], "x", 1), (["a"], "y", 1), (["b"], "y", 1), (["b"], "y", 2)]:
        assert constraint.bind(text, tags=tags, n=n).repair([]).output == [tags[0] + text] * n


def test_constraints_languages_and_errors_pickle_without_their_files(tmp_path):
    (tmp_path / "digit.cfg").write_text("%output chars\nDigit -> [0-9]")
    (tmp_path / "main.cfg").write_text(
        '%output chars\n%import "digit.cfg" (Digit)\nparam n = 1\nS -> Digit{n} copy(input)'
    )
    saved = pickle.dumps(grammarc.load(tmp_path / "main.cfg").bind("!", n=2))
    for path in tmp_path.iterdir():
        path.unlink()
    assert pickle.loads(saved).repair("4").cost == 2
    with pytest.raises(grammarc.SpecError) as caught:
        grammarc.compile("S -> T")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.column, str(error)) == (1, 6, str(caught.value))


def _damaged_documents():
    rng = random.Random(0)
    for _ in range(60):
        text = list(json.dumps([{"k": [rng.random(), "v" * rng.randrange(9)]} for _ in range(rng.randrange(1, 30))]))
        for _ in range(rng.randrange(4)):
            text[rng.randrange(len(text))] = rng.choice('{}[],:"')
        yield "".join(text)


def test_threads_and_history_change_no_result():
    texts = list(_damaged_documents())
    alone = [grammarc.load("json").bind().repair(text) for text in texts]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(JSON.bind().repair, texts * 3)) == alone * 3
    assert JSON.distances([""] * len(texts), texts) == [repair.cost for repair in alone]


def test_a_batch_takes_records_and_checks_its_lengths():
    constraint = grammarc.compile("param n = 1\nrequire copy(input){n}")
    assert constraint.distances(["a", {"input": "a", "n": 3, "other": 0}], ["a", ["a"]]) == [0, 2]
    assert constraint.distances([], []) == []
    with pytest.raises(grammarc.InputError, match="1 inputs but 2 outputs"):
        constraint.distances(["a"], ["a", "b"])
    with pytest.raises(grammarc.InputError, match="reads `input`"):
        constraint.distances([{"text": "a"}], ["a"])


def test_a_notebook_shows_the_edits_with_text_as_text():
    page = grammarc.compile('%output chars\nS -> "<b>&"').bind().repair("<i>&")._repr_html_()
    assert "<i>" not in page
    assert ">i</del>" in page
    assert ">b</ins>&gt;&amp;" in page
    assert "<script" not in grammarc.diff_html("<script>", "<script> x", "words")


def test_samples_are_valid_seeded_and_varied():
    samples = JSON.bind().sample(20, seed=4)
    assert samples == JSON.bind().sample(20, seed=4) != JSON.bind().sample(20, seed=5)
    assert {type(json.loads(text)) for text in samples} >= {dict, list, str, bool}


def test_importing_the_compiler_loads_no_torch():
    code = "import sys, grammarc; grammarc.load('azbz').bind('az').repair(''); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_unknown_unit_is_refused():
    with pytest.raises(grammarc.InputError, match="'char'"):
        grammarc.split("a b", "char")


def test_a_span_cuts_no_word_at_a_combining_mark():
    language = grammarc.load("span").bind("किताब है cafe\u0301")
    assert [language.accepts(it) for it in ("किताब", "cafe\u0301", "क", "cafe", "\u0301")] == [True] * 2 + [False] * 3


@pytest.mark.parametrize(
    ("spec", "advice"),
    [
        ("A -> ~A", "passes through an operator"),
        ('A -> B & .{2}\nB -> "(" B ")" | ε', "require A & B"),
        ("A -> copy (input)", "no space"),
        ("%import json", r"%import json \(Value\)"),
    ],
)
def test_a_mistake_comes_with_the_way_out(spec, advice):
    with pytest.raises(grammarc.SpecError, match=advice):
        grammarc.compile(spec)


def test_limits_of_the_wrong_type_are_refused():
    with pytest.raises(grammarc.InputError, match="Limits"):
        grammarc.load("json", limits={"work": 1})
