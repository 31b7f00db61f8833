"""Finding specs, and `%import`."""

import json
import pickle

import pytest

import grammarc
from grammarc import InputError, LimitError, Limits, SpecError
from tests.spec.syntax.tables import check

CHARS = "%output chars\n"


@pytest.fixture
def load(tmp_path):
    """Writes files, and loads the first."""

    def write_and_load(files, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        return grammarc.load(tmp_path / next(iter(files)), **options)

    return write_and_load


def test_a_shipped_spec_lends_only_the_listed_names():
    spec = CHARS + '%import json (Number as N, String)\nPair -> String Space N\nSpace -> "="'
    check(grammarc.compile(spec).bind(), ['"a"=-1.5'], ['"a" 1', '"a"=01'])
    with pytest.raises(SpecError, match="no rule named 'Array'"):
        grammarc.compile(CHARS + "%import json (Value)\nrequire Array")


def test_requirements_and_costs_stay_behind(load):
    other = CHARS + 'A -> "a"+\nrequire len(output) == 1\n%cost delete 9\n%cost substitute 9'
    language = load({"main.cfg": CHARS + '%import "other.cfg" (A)\nrequire A', "other.cfg": other}).bind()
    assert [language.distance(text) for text in ("aaa", "ab")] == [0, 1]


def test_imported_rules_bring_their_params_and_keep_their_own_lets(load):
    other = "param word = 'x'\nparam unused\nlet n = 2\nA -> copy(word){n}"
    constraint = load({"main.cfg": '%import "other.cfg" (A)\nlet n = 1\nS -> A "b"{n}', "other.cfg": other})
    assert list(constraint.params) == ["word"]
    check(constraint.bind(word="y"), ["y y b"], ["x x b", "y b"])


def test_an_imported_rule_is_a_token_with_its_own_filler(load):
    main = CHARS + '%ignore " "\n%import "other.cfg" (A)\nS -> A A'
    language = load({"main.cfg": main, "other.cfg": CHARS + '%ignore "_"\nA -> "a" "b"'}).bind()
    check(language, [" ab  _a_b_ "], ["a b ab"])


def test_imports_are_found_beside_the_file_that_names_them(load):
    files = {
        "main.cfg": '%import "lib/a.cfg" (A)\n%import "lib/b.cfg" (B)\nS -> A B',
        "lib/a.cfg": '%import "b.cfg" (B)\nA -> "a" B',
        "lib/b.cfg": 'B -> "b"',
    }
    check(load(files).bind(), ["a b b"], ["a b"])


def test_other_formats_are_imported_and_survive_without_their_files(load, tmp_path):
    files = {
        "main.cfg": CHARS
        + '%import "n.json" (Start as N)\n%import "g.gbnf" (Start as G, x)\n%import "l.lark" (Start as L)\n'
        + "require N G x L & .* copy(input)",
        "n.json": json.dumps({"type": "array", "items": {"type": "integer"}}),
        "g.gbnf": 'root ::= "g" x\nx ::= "x"',
        "l.lark": "start: WORD\n%import .words.WORD",
        "words.lark": "WORD: /[a-z]+/",
    }
    stored = pickle.dumps(load(files))
    for name in files:
        (tmp_path / name).unlink()
    check(pickle.loads(stored).bind("end"), ["[1]gxxend"], ["[1]gxxother", "[1.5]gxxend"])


@pytest.mark.parametrize(
    ("main", "other", "message"),
    [
        ('%import "other.cfg" (Nod)\nrequire Nod', 'Node -> "a"', "did you mean 'Node'"),
        ('%import "other.cfg" (A)\nA -> "b"', 'A -> "a"', "cannot be defined again"),
        (
            '%import "other.cfg" (A)\nrequire A',
            CHARS + 'A -> "a"',
            "has %output chars, but this spec has %output words",
        ),
        ('%import "other.cfg" (A)\nrequire A', "%input chars\nA -> .{len(input)}", "measures text in chars"),
        ('%import "other.cfg" (A)\nparam p: int\nrequire A', "param p\nA -> copy(p)", "param of kind text"),
        ('%import "other.cfg" (A)\nS -> A\nB -> "b"', "A -> B", "other.cfg:1:6: no rule named 'B'"),
        ('%import "other.cfg" (A)\nS -> A\nlet n = 1', "A -> .{n}", "other.cfg:1:8: "),
        ('%import "other.cfg" (A)\nS -> A', '%import "main.cfg" (S)\nA -> S', "in a circle"),
        ('%import "othr.cfg" (A)\nS -> A', "", "did you mean 'other.cfg'"),
    ],
)
def test_mistakes(load, main, other, message):
    with pytest.raises(SpecError, match=message):
        load({"main.cfg": main, "other.cfg": other})


def test_imports_count_toward_the_size(load):
    files = {"main.cfg": '%import "other.cfg" (A)\nS -> A', "other.cfg": 'A -> "a" #' + "." * 80}
    with pytest.raises(LimitError, match="spec_size=100"):
        load(files, limits=Limits(spec_size=100))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("jsn", "did you mean 'json'"),
        ("no/where.cfg", "shipped specs are"),
        ('S -> "a"', "grammarc.compile"),
        (3, "name or path"),
    ],
)
def test_a_spec_that_cannot_be_found(name, message):
    with pytest.raises(InputError, match=message):
        grammarc.load(name)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "latin-1"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.cfg", CHARS + "\nS -> '\"café\"'\n"),
        ("s.GBNF", 'root ::= "\\"café\\""\n\n'),
        ("s.lark", 'start: "\\"café\\""\n\n'),
        ("s.json", '{\n"const": "café"}\n'),
    ],
)
def test_files_as_people_save_them(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.replace("\n", "\r\n").encode(encoding))
    check(grammarc.load(tmp_path / name).bind(), ['"café"'], ['"cafe"'])
