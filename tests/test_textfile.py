import gzip
import io
import sys

import pytest

from grammarc import InputError
from grammarc.textfile import open_lines, open_text, read_text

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


@pytest.mark.parametrize("text", ["5 €\n", ".\t,\n", "\x01\x02\x03é\n", "# coding: latin-1\né\n"])
def test_valid_utf_8_is_never_taken_for_another_encoding(tmp_path, text):
    (tmp_path / "file").write_bytes(text.encode())
    assert read_text(tmp_path / "file") == text


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize("shift", range(3))
def test_a_file_longer_than_the_sample_is_read_whole(tmp_path, encoding, shift):
    text = "a" * shift + ("fox\n" if encoding == "cp1252" else "🦊\n") * 2000 + "café\n"
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file") == text


def test_joined_files_lose_their_byte_order_marks(tmp_path):
    (tmp_path / "file").write_bytes("a\n".encode("utf-8-sig") + "b\n".encode("utf-8-sig"))
    with open_lines(tmp_path / "file") as lines:
        assert list(lines) == ["a\n", "b\n"]
