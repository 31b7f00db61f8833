"""What NLTK's grammar files have that specs do not."""

import pytest

import grammarc
from tests.spec.syntax.tables import check

UNFINISHED = "S -> NP VP\nNP -> 'she' | Det Noun\nVP -> 'runs' | Verb NP\n"


@pytest.mark.parametrize("spec", [UNFINISHED, '%import "g.cfg" (S)\nrequire S\n'])
def test_undefined_names_match_nothing_once_the_spec_says_so(tmp_path, monkeypatch, spec):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "g.cfg").write_text(UNFINISHED)
    with pytest.raises(grammarc.SpecError, match=r"no rule named 'Det'.* add `%undefined empty`"):
        grammarc.compile(spec)
    constraint = grammarc.compile(f"{spec}%undefined empty")
    check(constraint.bind(), ["she runs"], ["runs", "she she", "Det Noun runs"])
    [warning] = constraint.warnings
    assert warning.endswith("never defined, and match nothing: Det, Noun, Verb")


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("g.cfg", "% start S\nS -> NP[NUM=?n] VP[NUM=?n]\nNP[NUM=sg] -> 'she'", 3),
        ("g.cfg", "S -> NP[AGR=[NUM=sg]]\nNP[SEM=<\\x.f(x)>]/NP -> 'she'", 2),
        ("g.fcfg", "# N[x]\nS -> NP[NUM=sg]\nNP -> 'she'", 2),
    ],
)
def test_a_feature_grammar_is_refused_by_name(tmp_path, name, text, line):
    (tmp_path / name).write_text(text)
    with pytest.raises(grammarc.SpecError, match="feature grammar") as caught:
        grammarc.load(tmp_path / name)
    assert caught.value.line == line
