import pytest

import grammarc
from tests.spec.syntax.tables import check


@pytest.fixture
def load(tmp_path):
    def write_and_load(text):
        (tmp_path / "g.gbnf").write_text(text)
        return grammarc.load(tmp_path / "g.gbnf")

    return write_and_load


@pytest.mark.parametrize(
    ("grammar", "valid", "invalid"),
    [
        ('a-b ::= "x" # first\nroot ::=\n  a-b |\n  "y"\n  | "z"', ["x", "y", "z"], ["", "xy"]),
        ('root ::= "a" ws\nws ::= | " "', ["a", "a "], ["a  "]),
        ('root ::= "(" root ")" | ""', ["", "(())"], ["(()"]),
        ('root ::= "a"{2} "b"{1,} "c"{0,1} "d"{,1} "e"? "f"* .+', ["aab\n", "aabbcdeff."], ["ab.", "aab"]),
        (r'root ::= "\x41\u00e9\U0001F98A\n\"\\#"', ['Aé🦊\n"\\#'], [""]),
        (r"root ::= [-a\]] [a-c-] [^\n#] [+--] [\^]", ["]-x,^", "-c +^"], ["b-x,^", "a-#,^"]),
        ("root ::= [^] | []", ["\n"], [""]),
    ],
)
def test_syntax(load, grammar, valid, invalid):
    check(load(grammar).bind(), valid, invalid)


@pytest.mark.parametrize(
    ("grammar", "message"),
    [
        ('Root ::= "a"', "named 'root'.*did you mean 'Root'"),
        ('root ::= "a"\nroot ::= "b"', ":2:1: the rule 'root' is already defined"),
        ('root ::= itme\nitem ::= "a"', ":1:10: .*did you mean 'item'"),
        ("root ::= <think> .*", "token reference <think>"),
        ('root ::= "a" (= "b")', "lookahead"),
        ('root = "a";', "name ::= body"),
        ('root ::= ("a"', "bracket left open"),
        ('root ::= ("a"\nb ::= "b"', ":2:1: .*bracket left open"),
        ('root ::= "a', "literal is not closed"),
        (r"root ::= [\d]", r"escape \\d"),
        (r'root ::= "\UFFFFFFFF"', "escape"),
        ("root ::= [z-a]", "backwards"),
        ('root ::= "a"{3,1}', "least count"),
    ],
)
def test_mistakes(load, grammar, message):
    with pytest.raises(grammarc.SpecError, match=message):
        load(grammar)
