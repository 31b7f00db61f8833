import gzip
import io
import sys

import pytest

from grammarc import InputError
from grammarc.cli.records import read_records
from grammarc.textfile import read_text

LATIN = "café naïve\n\nGröße “quoted” 5 €\n"
JAPANESE = "吾輩は猫である。名前はまだ無い。\nどこで生れたかとんと見当がつかぬ。\n"
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [(text, encoding) for text in (LATIN, JAPANESE) for encoding in UNICODE]
    + [("", "utf-8"), ("café\n007\nred\0\n", "utf-8")],
)
def test_every_way_of_saving_gives_the_same_text(tmp_path, text, encoding, line_end):
    (tmp_path / "file").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert read_text(tmp_path / "file") == text


def test_an_encoding_that_is_only_likely_is_named(tmp_path):
    (tmp_path / "file").write_bytes(JAPANESE.encode("shift_jis"))
    with pytest.warns(UserWarning, match="is read as CP932"):
        assert read_text(tmp_path / "file") == JAPANESE


def test_standard_input_is_decoded_and_left_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(LATIN.encode("utf-16"))))
    assert read_text("-") == LATIN
    assert not sys.stdin.closed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b"some text\n" * 50, mtime=0), "gzip"),
        (b"PK\x03\x04rest", "zip"),
        (bytes(100), "not a text file"),
        ("ab".encode("utf-16")[:-1], "as UTF-16: truncated data"),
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


@pytest.mark.parametrize("text", ["5 €\n", ".\t,\n", "\x01\x02\x03é\n", "# coding: latin-1\né\n", "\x1b[31mred\n"])
def test_valid_utf_8_is_never_taken_for_another_encoding(tmp_path, text):
    (tmp_path / "file").write_bytes(text.encode())
    assert read_text(tmp_path / "file") == text


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("shift", range(3))
def test_a_long_file_is_read_whole(tmp_path, encoding, shift):
    text = "a" * shift + "🦊\n" * 2000 + "café\n"
    (tmp_path / "file").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "file") == text


def test_joined_files_lose_their_byte_order_marks(tmp_path):
    (tmp_path / "file").write_bytes("a\n".encode("utf-8-sig") + "b\n".encode("utf-8-sig"))
    assert [record.fields["input"] for record in read_records(tmp_path / "file")] == ["a", "b"]
