"""`grammarc extract`, a spec in a Python file, and a column for each field."""

import csv
import json
from pathlib import Path

import pytest

from tests.cli.harness import cli, results_in
from tests.runtime.servers.scripted import Raw, Scripted, asked
from tests.runtime.test_documents import orders_in

pytest.importorskip("openai", reason="needs the server extra")

MODELS = """
from __future__ import annotations
import pydantic, grammarc
from limits import MOST

class Order(pydantic.BaseModel):
    patient: grammarc.Quote
    drug: grammarc.Quote
    dose: int | None
    ward: Ward | None = None

    @pydantic.field_validator("dose")
    @classmethod
    def is_safe(cls, dose):
        assert (dose or 0) <= MOST, "too much"
        return dose

class Ward(pydantic.BaseModel):
    name: str

def pay(amount: int): ...
TOOLS, DIGITS = [pay], grammarc.from_regex("[0-9]+")
"""
DOCUMENTS = {"a.txt": "😀 P1 took iron at 5 mg. " + "It rained. " * 300 + "P2 took zinc.", "b.txt": "P3 took aspirin."}


def reader(body):
    return json.dumps(orders_in(asked(body)))


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in (DOCUMENTS | {"models.py": MODELS, "limits.py": "MOST = 100"}).items():
        Path(name).write_text(text, encoding="utf-8")
    with Scripted(reader) as server:
        yield server


def extract(server, *more):
    return cli("extract", "models.py:Order", *DOCUMENTS, "--model", server.url, *more)


def table(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_document_has_one_result_with_offsets_into_the_whole(server):
    done = extract(server)
    assert (done.status, done.err) == (0, "3 items in 2 documents\n")
    assert [line["value"] for line in done.lines] == list(map(orders_in, DOCUMENTS.values()))
    citations = done.lines[0]["citations"]
    assert [it["path"] for it in citations] == ["/0/patient", "/0/drug", "/1/patient", "/1/drug"]
    assert [DOCUMENTS["a.txt"][it["start"] : it["end"]] for it in citations] == ["P1", "iron", "P2", "zinc"]


def test_a_table_has_a_row_for_each_item_and_resuming_asks_only_for_what_is_missing(server):
    server.script = lambda body: Raw(503) if "P2" in asked(body) else reader(body)
    assert extract(server, "-o", "out.csv").status == 1
    rows = [(row["document"], row["patient"], row["dose"], row["status"]) for row in table("out.csv")]
    assert rows == [("a.txt", "P1", "5", "ok"), ("a.txt", "", "", "invalid"), ("b.txt", "P3", "", "ok")]
    server.script, server.bodies[:] = reader, []
    assert extract(server, "-o", "out.csv", "--resume").status == 0
    assert [(row["patient"], row["start"]) for row in table("out.csv")] == [("P1", "2"), ("P2", "3324"), ("P3", "0")]
    assert not any("P3" in asked(body) for body in server.bodies)
    Path("b.txt").write_text("P4 took iron.")
    assert "other data" in extract(server, "-o", "out.csv", "--resume").err


def test_a_document_is_not_replaced(server):
    assert "is the data itself" in extract(server, "-o", "b.txt", "--force").err
    assert Path("b.txt").read_text() == DOCUMENTS["b.txt"]


@pytest.mark.parametrize(
    ("name", "output", "status"),
    [
        ("Order", '{"patient": "P1", "drug": "P1", "dose": 5, "ward": {"name": "x"}}', 0),
        ("Order", '{"patient": "P1", "drug": "P1", "dose": 500}', 1),
        ("TOOLS", '{"name": "pay", "arguments": {"amount": 1}}', 0),
        ("DIGITS", "x", 1),
        ("Ordre", "", 2),
        ("MOST", "", 2),
    ],
)
def test_a_spec_may_be_in_a_python_file(server, name, output, status):
    assert cli("check", f"models.py:{name}", "--input", "P1", "--output", output).status == status


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_table_has_a_column_for_each_field(server, name):
    values = [
        {"id": "=1+1", "n": 1, "big": 2**60, "status": "@x", "in": {"a.b": True, "list": [1]}},
        {"id": "b", "n": 2.5, "big": 1, "status": "y", "in": {"a.b": False, "list": []}},
    ]
    server.script = lambda body: json.dumps(values[int(asked(body))]) if asked(body) != "2" else "NO_ANSWER"
    Path("data.jsonl").write_text("".join(json.dumps({"input": str(it), "id": it}) + "\n" for it in range(3)))
    Path("any.json").write_text('{"type": "object"}')
    cli("run", "any.json", "data.jsonl", "--model", server.url, "-o", name)
    if name.endswith("csv"):
        rows = [
            {key: json.loads(it.lower()) if key in ("id", "n", 'in."a.b"') and it else it for key, it in row.items()}
            for row in table(name)
        ]
    elif name.endswith("xlsx"):
        sheet = pytest.importorskip("openpyxl").load_workbook(name).active
        header, *cells = sheet.values
        rows = [dict(zip(header, row, strict=True)) for row in cells]
        assert all(cell.data_type != "f" for row in sheet for cell in row)
    else:
        rows = pytest.importorskip("pyarrow.parquet").read_table(name).to_pylist()
    columns = [
        "index",
        "input",
        "id",
        "value.id",
        "n",
        "big",
        "value.status",
        'in."a.b"',
        "in.list",
        "output",
        "status",
    ]
    assert list(rows[0])[:11] == columns
    guard = "'" * name.endswith("csv")
    assert [rows[0][it] for it in columns[2:9]] == [0, f"{guard}=1+1", 1, str(2**60), f"{guard}@x", True, "[1]"]
    assert [(row["n"] or None, row["status"]) for row in rows] == [(1, "ok"), (2.5, "ok"), (None, "no_answer")]
    assert len(results_in(Path(f"{name}.jsonl"))) == 3
