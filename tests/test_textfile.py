import gzip
import io
import sys

import pytest

from grammarc import InputError
from grammarc.textfile import open_text, read_text

LATIN = "café naïve\n\nGröße “quoted” 5 €\n"
JAPANESE = "吾輩は猫である。名前はまだ無い。\nどこで生れたかとんと見当がつかぬ。\n"
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [(text, encoding) for text in (LATIN, JAPANESE) for encoding in UNICODE]
    + [(LATIN, "cp1252"), ("déjà vu\n", "latin-1"), ("", "utf-8"), ("café\n007\nred\0\n", "utf-8")],
)
def test_every_way_of_saving_gives_the_same_text(tmp_path, text, encoding, line_end):
    (tmp_path / "file").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert read_text(tmp_path / "file") == text


def test_one_latin_1_line_costs_the_utf_8_lines_nothing(tmp_path):
    (tmp_path / "file").write_bytes("雪\n".encode() + "café\n".encode("latin-1") + "🦊\n".encode())
    with open_text(tmp_path / "file") as lines:
        assert list(lines) == ["雪\n", "café\n", "🦊\n"]


def test_standard_input_is_decoded_and_left_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LATIN.encode("utf-16"))))
    assert read_text("-") == LATIN
    assert not sys.stdin.closed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b"text", mtime=0), "gzip"),
        (b"PK\x03\x04rest", "spreadsheet"),
        (bytes(100), "not a text file"),
        ("ab".encode("utf-16")[:-1], "UTF-16, but has truncated data"),
    ],
)
def test_what_is_not_text_is_named(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path / "file")


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match="gone: no such file"):
        read_text(tmp_path / "gone")
    with pytest.raises(InputError, match="folder"):
        read_text(tmp_path)
