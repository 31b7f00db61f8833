"""A Pygments lexer for specs. It never fails, so the language server also uses it on text that does not parse."""

from __future__ import annotations

from typing import Any, ClassVar

from pygments.lexer import RegexLexer, bygroups, include, words
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

import grammarc.requirements  # noqa: F401  # each requirement adds its built-in to the table
from grammarc.spec.builtins import BUILT_INS
from grammarc.spec.syntax.parser import MISTAKES, NAME
from grammarc.spec.syntax.statements import FUNCTION_NAMES

CALLS = (*BUILT_INS, *FUNCTION_NAMES, *MISTAKES)
RULE_HEAD, NEW_VARIABLE = Name.Function, Name.Variable
"""The kinds of token that define a name. Any use of one is a plain `Name`."""

_VARIABLE = r"[^\W\d]\w*"
_CLASS = r"\[\^?(?:\\.|[^\\\n])(?:\\.|[^\]\\\n])*\]"
_OF_VALUES = [name for name in CALLS if hasattr(BUILT_INS.get(name), "texts")]


class SpecLexer(RegexLexer):  # type: ignore[misc]
    """Square brackets are a class in a language, and a list or an index in a value. So values have a state of their
    own."""

    name = "grammarc"
    aliases: ClassVar[list[str]] = ["grammarc"]
    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (rf"({NAME})(?=[^\S\n]*(?:->|→|::=))", RULE_HEAD),
            (
                rf"^([^\S\n]*)(let|param)([^\S\n]+)({_VARIABLE})",
                bygroups(Whitespace, Keyword, Whitespace, NEW_VARIABLE),
                "line",
            ),
            (r"^([^\S\n]*)(require\b(?![^\S\n]*(?:->|→|::=)))", bygroups(Whitespace, Keyword)),
            (r"(% *(?:input|output|cost|undefined))([^\S\n]+)(\w+)", bygroups(Keyword, Whitespace, Keyword.Constant)),
            (r"% *\w*", Keyword),
            (
                rf"(for)(\s+)({_VARIABLE})(\s+)(in)\b",
                bygroups(Keyword, Whitespace, NEW_VARIABLE, Whitespace, Keyword),
                "value",
            ),
            (rf"(capture|declare)(\()({_VARIABLE})", bygroups(Name.Builtin, Punctuation, NEW_VARIABLE)),
            (rf"({'|'.join(_OF_VALUES)})(\()", bygroups(Name.Builtin, Punctuation), "value"),
            (words(CALLS, suffix=r"(?=\()"), Name.Builtin),
            (r"\{", Punctuation, "value"),
            (rf"{_CLASS}|/(?:\\.|{_CLASS}|[^/\\\n\[])+/[a-zA-Z]*", String.Regex),
            (r"ε|\.", Keyword.Constant),
            (rf"(?!\d+\b){NAME}", Name),
            include("anywhere"),
        ],
        "line": [(r"\n", Whitespace, "#pop"), include("inside a value")],
        "value": [
            (r"[)}]", Punctuation, "#pop"),
            (rf"\n(?={NAME}[^\S\n]*(?:->|→|::=))", Whitespace, "#pop"),
            include("inside a value"),
        ],
        "inside a value": [
            (r"[({]", Punctuation, "value"),
            (rf"(?<=\()(?:{_CLASS}|/(?:\\.|[^/\\\n])+/[a-z]*)(?=[?*+]?,)", String.Regex),
            (words(CALLS, suffix=r"(?=\()"), Name.Builtin),
            (_VARIABLE, Name),
            include("anywhere"),
        ],
        "anywhere": [
            (r"\n|[^\S\n]+|\\\n", Whitespace),
            (r"#.*", Comment.Single),
            (r""""(?:[^"\\\n]|\\[\s\S])*"?|'(?:[^'\\\n]|\\[\s\S])*'?""", String),
            (r"\d[\d_]*", Number),
            (r"->|→|::=|[=!<>]=|//|[|&~?*+<>=@-]", Operator),
            (r"[()\[\]{},:]", Punctuation),
            (r".", Error),
        ],
    }
