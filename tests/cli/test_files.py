"""Files in other encodings and formats, as data and as results, and records that must not end a job."""

import csv
import datetime
import json
import subprocess
from pathlib import Path

import pytest

from tests.cli.harness import AZBZ_MODEL, COMMAND, cli, results_in

SENTENCES = {
    "shift_jis": "吾輩は猫である。名前はまだ無い。",
    "gbk": "今天天气很好，我们一起去公园散步。",
    "cp1251": "Сегодня хорошая погода, пойдём гулять.",
    "cp1252": "L'été dernier, il a mangé des crêpes à Noël.",
}
RUN = ["run", "azbz", "data.jsonl", "--model", AZBZ_MODEL]
NOTES = ["=1+1", '雪\nand, "more"', "-5", "bell\x07"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    records = [{"input": "azbz", "note": note, "output": "old"} for note in NOTES]
    Path("data.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


def outputs(*arguments):
    return [line.get("output") for line in cli("check", "json", *arguments, "--json").lines]


@pytest.mark.parametrize("encoding", SENTENCES)
def test_an_encoding_is_told_from_the_file(encoding):
    Path("data.csv").write_bytes(f'output\n"{SENTENCES[encoding]}"\n'.encode(encoding))
    assert outputs("data.csv") == [SENTENCES[encoding]]


def test_an_encoding_can_be_named_and_a_stray_byte_costs_one_record():
    Path("data.csv").write_bytes(b"output\n1\n\xe9\n2\n")
    assert outputs("data.csv", "--encoding", "cp1251") == ["1", "й", "2"]
    assert outputs("data.csv", "--encoding", "utf-8") == ["1", None, "2"]
    assert "no encoding named 'elvish'" in cli("check", "json", "data.csv", "--encoding", "elvish").err


def test_an_empty_cell_of_a_lone_column_is_an_empty_output():
    Path("data.csv").write_text('output\n1\n""\n\n2\n')
    assert outputs("data.csv") == ["1", "", "2"]


def test_under_json_an_output_may_be_a_value():
    values = [["1", "2", "3"], {"a": None}, True, 1.5]
    Path("out.jsonl").write_text("".join(json.dumps({"output": value}) + "\n" for value in values))
    assert list(map(json.loads, outputs("out.jsonl"))) == values


def test_no_record_ends_a_job():
    texts = ["{age: 1e99999999999999999999}", "[" * 5000, "9" * 5000 + ",", "\ud800", "\x1b[2J", "{age: 3}"]
    Path("out.jsonl").write_text("".join(json.dumps({"output": text}) + "\n" for text in texts))
    Path("age.json").write_text('{"type": "object", "properties": {"age": {"type": "integer", "maximum": 120}}}')
    done = cli("recover", "age.json", "out.jsonl", "--json")
    assert (done.status, [line["valid"] for line in done.lines]) == (1, [False] * 5 + [True])


def test_a_workbook_and_a_parquet_file_are_read():
    openpyxl, arrow = pytest.importorskip("openpyxl"), pytest.importorskip("pyarrow.parquet")
    import pyarrow

    book = openpyxl.Workbook()
    for row in (["Our results"], [], ["Output", "note"], [7, "a\nb"], [], ['"x, y"'], [datetime.datetime(2024, 3, 3)]):
        book.active.append(row)
    book.save("data.xlsx")
    assert outputs("data.xlsx") == ["7", '"x, y"', "2024-03-03"]
    arrow.write_table(pyarrow.table({"output": ["[1]", None], "day": [datetime.date(2024, 3, 3)] * 2}), "data.parquet")
    assert outputs("data.parquet") == ["[1]", None]
    for name in ("bad.xlsx", "bad.parquet"):
        Path(name).write_text("output\n1\n")
        assert "or a damaged one" in cli("check", "json", name).err


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
def test_results_as_a_table(name, delimiter):
    assert cli(*RUN, "-o", name, "--limit", 2).status == 0
    assert "already exists" in cli(*RUN, "-o", name).err
    assert cli(*RUN, "-o", name, "--resume").status == 0
    with open(name, encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter=delimiter))
    assert [row["note"] for row in rows] == ["'=1+1", *NOTES[1:]]
    assert {(row["output"], row["record.output"], row["status"]) for row in rows} == {("aaazb", "old", "ok")}
    assert cli("check", "azbz", name).status == 0


@pytest.mark.parametrize("name", ["out.json", "out.xlsx", "out.parquet"])
def test_results_in_other_formats_are_read_back(name):
    openpyxl, _ = pytest.importorskip("openpyxl"), pytest.importorskip("pyarrow")
    cli(*RUN, "-o", name)
    assert "4 records: 4 valid" in cli("check", "azbz", name).err
    if name.endswith("xlsx"):
        formula = openpyxl.load_workbook(name).active["C2"]
        assert (formula.value, formula.data_type) == ("=1+1", "s")


def test_json_lines_under_another_extension_are_resumed_as_they_are():
    cli(*RUN, "-o", "out.jsonl", "--limit", 2)
    Path("out.jsonl").rename("out.csv")
    assert cli(*RUN, "-o", "out.csv", "--resume").status == 0
    assert len(results_in(Path("out.csv"))) == len(NOTES)


@pytest.mark.parametrize("is_piped", [False, True])
def test_data_on_standard_input_is_not_replaced(is_piped):
    before = Path("data.jsonl").read_bytes()
    command = [*COMMAND, "run", "azbz", "-", "--model", AZBZ_MODEL, "-o", "data.jsonl", "--force"]
    with open("data.jsonl", "rb") as file:
        done = subprocess.run(command, capture_output=True, **{"input": before} if is_piped else {"stdin": file})
    assert (done.returncode, b"choose another -o" in done.stderr, Path("data.jsonl").read_bytes()) == (2, True, before)


def test_thinking_tags_can_be_named():
    text = "[THINK]\n[1, 2]\n[/THINK] It is [3, 4]."
    [line] = cli("recover", "json", "--output", text, "--thinking", "[THINK]", "[/THINK]", "--json").lines
    assert line["recovered"] == "[3, 4]"


def test_every_sheet_with_the_wanted_column_is_read():
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["These are notes."])
    for title, rows in {"May": [["output"], ["1"]], "June": [["id", "Output"], ["a", "2"]]}.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("data.xlsx")
    assert outputs("data.xlsx") == ["1", "2"]
    assert "data.xlsx[June]:2" in cli("check", "json", "data.xlsx").out


def test_a_text_that_is_too_long_for_a_cell_goes_on_in_the_next():
    openpyxl, note = pytest.importorskip("openpyxl"), "x" * 32_767 + "=rest"
    Path("data.jsonl").write_text(json.dumps({"input": "az", "note": note}) + '\n{"input": "az", "note": "short"}\n')
    cli(*RUN, "-o", "out.xlsx")
    rows = [row[2:5] for row in openpyxl.load_workbook("out.xlsx").active.values]
    assert rows == [("note", "note (2)", "output"), (note[:32_767], "=rest", "aaa"), ("short", None, "aaa")]
