"""What a user is told, and given, where a program has wrong names."""

import pytest

import grammarc

RULES = """
Program -> Function*
Function -> "fn" capture(name, declare(functions, Name)) scope(variables, Body) "end" copy(name) ";"
Body -> "(" declare(variables, Name)? ")" Statement*
Statement -> "return" Value ("+" Value)* ";"
Value -> Number | one_of(variables) | one_of(functions) "(" ")"
Number -> /[0-9]+/
Name -> /[a-z]+/ & ~("fn" | "end" | "return")
"""
SPECS = {"chars": grammarc.compile(f'%output chars\n%ignore " "{RULES}'), "words": grammarc.compile(RULES)}
SQL = grammarc.load("sql").bind(table_columns={"singer": ["name"]})


def is_a_byte(text, record):
    assert text.isdigit()
    return int(text) < 256 or f"{text} is too large"


@pytest.fixture(params=SPECS)
def language(request):
    return SPECS[request.param].where(is_a_byte, rule="Number").bind()


@pytest.mark.parametrize(
    ("text", "starts", "cost"),
    [
        ("fn go ( count ) return cuont + totl ; end go ;", ["'cuont' is not in", "'totl' is not in"], 7),
        ("fn go ( ) return missing ( ) ; end go ;", ["'missing' is not in functions"], 7),
        ("fn go ( ) end go ; fn go ( ) end go ;", ["'go' is in functions already"], 2),
        ("fn go ( ) return 999 + 300 ; end go ;", ["999 is too large", "300 is too large"], 2),
    ],
)
def test_each_fault_is_told_once_and_mended_in_its_place(language, text, starts, cost):
    messages = [problem.message for problem in language.explain(text)]
    assert len(messages) == len(starts) and all(map(str.startswith, messages, starts)), messages
    repair = language.repair(text)
    assert language.accepts(repair.output) and repair.cost <= cost


def test_an_unknown_name_is_barred_where_a_number_could_stand(language):
    start = language.prefix().extend("fn go ( count ) return ")
    assert [bool(start.extend(text)) for text in ("co", "g", "12", "x", "cx")] == [True, True, True, False, False]


def test_a_text_of_words_that_is_cut_off_is_not_blamed_for_its_last():
    [problem] = grammarc.compile('S -> "let" /[a-z]+/ ";"').bind().explain("let ab")
    assert problem.message == "found the end, expected ';'"


@pytest.mark.parametrize(
    ("text", "repaired"),
    [
        ("SELECT name FROM singer WHERE name = 'Ad", "SELECT name FROM singer WHERE name = 'Ad'"),
        ("```sql\nSELECT nam FROM singer\n```", "SELECT name FROM singer"),
    ],
)
def test_a_query_is_repaired_and_not_replaced(text, repaired):
    assert SQL.repair(text).output.strip() == repaired
