"""Checks a language against a row of a table."""


def check(language, valid, invalid):
    assert [text for text in valid if not language.accepts(text)] == []
    assert [text for text in invalid if language.accepts(text)] == []
