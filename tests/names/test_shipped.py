"""`xml` against Python's own parser, `penman` and `placeholders`; and what a spec's author is told."""

import random
from xml.parsers import expat

import pytest

import grammarc

DOCUMENTS = [
    '<p class="a" id="b">Hi <b id="b">you</b> &amp; <i>me</i><br/></p>',
    "<a><aa><a x='1' xx='2'>t</a></aa><!-- c --><![CDATA[<a>]]></a>",
]
MANY = " ".join(f"{{{number}}}" for number in range(12))


def is_well_formed(text):
    try:
        return bool(expat.ParserCreate().Parse(text, True))
    except expat.ExpatError:
        return False


def test_xml_accepts_what_expat_does():
    language, rng, counts = grammarc.load("xml").bind(), random.Random(0), [0, 0]
    for _ in range(600):
        text = rng.choice(DOCUMENTS)
        start, other = rng.randrange(len(text)), rng.randrange(len(text))
        text = text[:start] + text[other : other + rng.randrange(8)] + text[start + rng.randrange(3) :]
        assert language.accepts(text) == is_well_formed(text), text
        counts[is_well_formed(text)] += 1
    assert min(counts) > 50


@pytest.mark.parametrize(
    ("spec", "source", "wrong", "right"),
    [
        ("xml", "", "<name>Ada</nam>", "<name>Ada</name>"),
        ("xml", "", "<a><b>one</a></b>", "<a><b>one</b></a>"),
        (
            "penman",
            "",
            "(w / want :ARG0 (b / boy) :ARG1 (g / go :ARG0 bb))",
            "(w / want :ARG0 (b / boy) :ARG1 (g / go :ARG0 b))",
        ),
        ("placeholders", "Hi {name}!", "Hallo {Name}!", "Hallo {name}!"),
        ("placeholders", "Hi {name}, <b>go</b>", "Hola {nombre}, <b>ve</b>", "Hola {name}, <b>ve</b>"),
        ("placeholders", f"{MANY} {{name}}", f"{{Name}} und {MANY}", f"{{name}} und {MANY}"),
    ],
)
def test_a_wrong_name_is_explained_and_repaired(spec, source, wrong, right):
    language = grammarc.load(spec).bind(source)
    assert language.explain(wrong) and language.repair(wrong).output == right
    assert all(map(language.accepts, language.sample(5)))


def test_a_repeated_variable_is_renamed_under_distinct():
    spec = (
        '%output chars\nTerm -> "(" Variable (" " Term)* ")"\nVariable -> /x[0-9]/\nrequire Term & distinct(Variable)'
    )
    assert grammarc.compile(spec).bind().repair("(x1 (x2 (x3) (x4)) (x2 (x5) (x6)))").cost == 1


def test_counting_characters_in_an_input_of_words_asks_for_the_unit():
    with pytest.raises(grammarc.SpecError, match="%input"):
        grammarc.compile('%output chars\nrequire count("%", output) == count("%", input)')


def test_a_helper_rule_that_comes_first_is_named():
    [warning] = grammarc.compile('Digit -> /[0-9]/\nrequire "a" "b"').warnings
    assert "Digit" in warning and "%start" in warning


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("A -> capture(t, /a+/) B\nB -> copy(t)", "'t'"),
        ("A -> scope(seen, /a+/)", "nothing is declared in 'seen'"),
        ("A -> declare(input, /a+/)", "already names a value"),
        ("A -> declare(seen, /a+/) copy(seen)", r"write one_of\(seen\)"),
        ("A -> ~capture(t, /a+/)", "capture"),
    ],
)
def test_a_misused_name_is_an_error(rules, message):
    with pytest.raises(grammarc.SpecError, match=message):
        grammarc.compile(f"%output chars\n{rules}")
