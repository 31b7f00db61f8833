"""The Pygments lexer, and the TextMate grammar."""

import json
import re

import pytest
from pygments.lexers import get_lexer_by_name
from pygments.token import Error, Name, String

from grammarc import Limits, readers
from grammarc.editor.lexer import CALLS, RULE_HEAD
from grammarc.spec.library import shipped
from tests.cli.harness import ROOT

PATTERNS = json.loads((ROOT / "editors/grammarc.tmLanguage.json").read_text(encoding="utf-8"))["patterns"]


def scopes(text):
    """As TextMate finds them: on each line the leftmost match, and of those the first."""
    patterns = re.compile("|".join(f"(?P<p{index}>{it['match']})" for index, it in enumerate(PATTERNS)))
    found = (match for line in text.split("\n") for match in patterns.finditer(line))
    return [(PATTERNS[int(it.lastgroup[1:])].get("name", ""), it[0]) for it in found]


@pytest.mark.parametrize("name", shipped())
def test_both_find_the_rules_that_the_compiler_does(name):
    spec = readers.read_file(name, Limits())
    own = (rule for rule in (spec.lenient or spec).rules if not rule.hidden)
    heads, text = {rule.head for rule in own if re.search(rf"\b{rule.head} +->", spec.origin.text)}, spec.origin.text
    tokens = list(get_lexer_by_name("grammarc").get_tokens(text))
    assert "".join(word for _, word in tokens) == text and all(kind is not Error for kind, _ in tokens)
    assert {word for kind, word in tokens if kind is RULE_HEAD} >= heads
    assert {word for scope, word in scopes(text) if scope.startswith("entity")} == {
        word for kind, word in tokens if kind is RULE_HEAD
    }


def test_brackets_are_a_class_in_a_language_and_an_index_in_a_value():
    tokens = list(get_lexer_by_name("grammarc").get_tokens('S -> [a-z#] one_of(roles[verb]) "#" # x'))
    assert [word for kind, word in tokens if kind in String] == ["[a-z#]", '"#"']
    assert [word for kind, word in tokens if kind is Name] == ["roles", "verb"]


def test_textmate_knows_every_built_in():
    assert [name for name in CALLS if scopes(f"{name}(x)")[0][0] != "support.function.grammarc"] == []
