"""Random specs in each format. Most are well formed, so that they get past the parser."""

import json
import re

OUTPUTS = ["", "a", "ab", "a b a", "(a b", '{"a": [1, "b"]}', "[1,", " \n", "é🦊\ud800\0", "b" * 40]
PIECES = [
    *"()[]{}|&~*+?.,:=\"'/\\#%-^$<>!\n\t\0 éε🦊\ud800\u2028",
    *[
        "->",
        "::=",
        "0",
        "-1",
        "99999999999",
        "1e400",
        "null",
        "input",
        "output",
        "for",
        "require ",
        "%import ",
        "\\u12",
    ],
]

_REGEX = {
    "regex": ["<r>", "<r><r>", "<r>|<r>", "^<r>$", "(?i)<r>", "<r><odd>", "<r><irregular>"],
    "r": ["a", "b", ".", r"\d", r"\W", "[^a]", "[a-c]", r"\x20", "é", "<odd>", "<r><r>", "(<r>|<r>)", "(<r>)<times>"],
    "times": ["*", "+", "?", "*?", "{2}", "{0,3}", "{2,}", "{0}", "{,900}"],
    "odd": [
        "a",
        "(?=<r>)",
        "(?!<r>)",
        "(?<!a)",
        r"\b",
        r"\1",
        "$",
        r"[^\s\S]",
        "(?s:.)",
        r"\p{L}",
        "()",
        "<irregular>",
    ],
    "irregular": [r"(<r>)\1", "(?><r>)", "(a)?(?(1)<r>|b)", "a*+"],
}
_CFG = _REGEX | {
    "spec": ["<units><values>S -> <e>\nA -> <e>\nB -> <e>\n<line><line>"],
    "units": ["", "%input chars\n", "%output chars\n", "%output chars\n", "%output chars\n%ignore <atom>\n"],
    "values": ['param xs: list\nparam k = 2\nparam w = "a"\nlet n = <number>\n'],
    "line": [
        *["", "", "", "require <e>\n", "%start A\n", "A -> <e>\n", "%cost <edit> <atom> 3\n", "%cost <edit> 2\n"],
        *["require len(output) <op> <n>\n", "require count(<atom>, output) <op> <n>\n"],
        *["%import json (Value as J)\nB -> J\n", "%import bio (Tags)\nB -> Tags\n"],
    ],
    "edit": ["insert", "delete", "substitute"],
    "op": ["==", "!=", "< ", "<=", ">", ">="],
    "atom": ['"a"', "'b'", "[ab]", ".", '"a b"', "ε", '" "', "/<regex>/"],
    "e": [
        *["<atom>"] * 6,
        *["S", "A", "B", "<function>(<text>)", "one_of(xs)", "<e> <e>", "<e> <e> <e>", "(<e> | <e>)", "(<e> | <e>)"],
        *["(<e> & <e>)", "~(<e>)", "(<e>)*", "(<e>)+", "(<e>)?", "(<e>){<n>}", "(<e>){<n>,<n>}", "token(<e>)"],
        *["any(<e> copy(t) for t in xs)", "all(<e> | copy(t) for t in xs)", "ignoring(<e>, <e>)", "escaped(<e>)"],
    ],
    "function": ["copy", "substring", "span", "subsequence", "one_of"],
    "text": ["input", "input", "w", '"a"', "w + input", "<n>"],
    "n": ["0", "1", "2", "3", "n", "k", "<number>", "<n> + <n>", "<n> - <n>", "<n> * <n>", "<n> // <n>", "min(<n>, 3)"],
    "number": ["1", "2", "len(input)", "len(xs)", "count(<atom>, input)", "50000"],
}
_GBNF = {
    "spec": ["root ::= <e>\na-b ::= <e> | <e> # note\nc ::=\n <e>\n"],
    "e": [
        *['"a"', '""', r'"\u00e9\n"', "[a-c]", r"[^\]]", "[]", ".", "root", "a-b", "c"],
        *["<e> <e>", "(<e> | <e>)", "(<e> |)", "(<e>)*", "(<e>)+", "(<e>)?", "(<e>){2}", "(<e>){1,40}"],
    ],
}
_LARK = _REGEX | {
    "spec": ["start: <e>\n?a.2: <e>\n | <e> -> b\nt{x}: x <e>\nT: <t>\n_U: <t> T\n%import common (INT, WS)\n<line>"],
    "line": ["", "%ignore WS\n", "%ignore <t>\n%ignore T\n", "%extend a: <e>\n", "%override T: <t>\n", "%declare D\n"],
    "t": ['"a"', '"b"i', '"a".."c"', "INT", "/<r>/", "/<r><r>/s", "<t> <t>", "(<t> | <t>)", "(<t>)+", "(<t>)~2"],
    "e": [
        *["<t>", '"a"', "T", "_U", "a", "start", 't{"a"}', "t{t{a}}"],
        *["<e> <e>", "(<e> | <e>)", "[<e>]", "(<e>)*", "(<e>)~1..3"],
    ],
}
_SCHEMA = _REGEX | {
    "spec": ['{"$defs": {"d": <schema>}, <keyword>}', '{"$defs": {"d": {"$anchor": "n"}}, <keyword>, <keyword>}'],
    "schema": ["true", "false", "{}", "{<keyword>}", "{<keyword>}", "{<keyword>, <keyword>}"],
    "keyword": [
        *['"type": <type>', '"type": [<type>, <type>]', '"const": <value>', '"enum": [<value>, <value>]'],
        *['"<bound>": <number>', '"<size>": <count>', '"pattern": <pattern>', '"format": "<format>"'],
        *['"required": ["a", "b"]', '"$ref": "<reference>"', '"$id": "<reference>"', '"<one>": <schema>'],
        *['"<many>": [<schema>, <schema>]', '"properties": {"a": <schema>, "é": <schema>}'],
        *['"patternProperties": {<pattern>: <schema>}', '"<one>": <value>', '"discriminator": <value>'],
    ],
    "type": ['"null"', '"boolean"', '"integer"', '"number"', '"string"', '"array"', '"object"'],
    "bound": ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"],
    "size": ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"],
    "count": ["0", "1", "2", "3.0", "1000", "1e30"],
    "number": ["0", "-0.0", "1", "-12.5", "1e-3", "1e30"],
    "format": ["date", "uuid", "ipv4", "int32"],
    "reference": ["#", "#/$defs/d", "#/$defs/d", "#n", "#/$defs", "urn:x", "//["],
    "one": ["items", "additionalProperties", "propertyNames"],
    "many": ["anyOf", "allOf", "oneOf", "prefixItems"],
    "value": ["null", "true", "<number>", '"a"', r'"\ud800"', "[]", "[<value>]", '{"a": <value>}'],
}


def _expand(rng, table, name, depth=0):
    if name == "pattern":
        return json.dumps(_expand(rng, table, "regex", 2))
    options = table[name]
    if depth > 3:
        options = [option for option in options if not re.search(r"<(e|r|t|n|value|keyword)>", option)] or options
    return re.sub(r"<([a-z]+)>", lambda hole: _expand(rng, table, hole[1], depth + 1), rng.choice(options))


GENERATORS = {
    ".cfg": lambda rng: _expand(rng, _CFG, "spec"),
    ".gbnf": lambda rng: _expand(rng, _GBNF, "spec"),
    ".lark": lambda rng: _expand(rng, _LARK, "spec"),
    ".json": lambda rng: _expand(rng, _SCHEMA, "spec"),
    ".re": lambda rng: _expand(rng, _REGEX, "regex"),
}
