import csv
import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grammarc import InputError
from grammarc.cli.records import read_records

PAIRS = [("café au lait", "NA"), ("007", "null"), ('say "hi", twice', "x; y")]
CSV = 'input,target\ncafé au lait,NA\n007,null\n"say ""hi"", twice",x; y\n'
OBJECTS = [{"input": source, "target": target} for source, target in PAIRS]
JSONL = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in OBJECTS)
TSV = "input\ttarget\n" + "".join(f"{source}\t{target}\n" for source, target in PAIRS)


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_records(tmp_path / name, **options))

    return read


def pairs(records):
    return [(r.fields["input"], r.fields.get("target")) if r.error is None else None for r in records]


SAME_DATA = {
    "plain.csv": CSV,
    "bom-crlf.csv": ("\ufeff" + CSV.replace("\n", "\r\n")),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "utf16.csv": CSV.encode("utf-16"),
    "latin1.csv": CSV.encode("latin-1"),
    "blank-rows.csv": "\n" + CSV.replace("\n", "\n\n,\n"),
    "title.csv": "Input\nExported today, by hand\n\n" + CSV,
    "case.csv": CSV.replace("input,target", "INPUT,Target "),
    "semicolon.csv": 'sep=;\ninput;target\ncafé au lait;NA\n007;null\n"say ""hi"", twice";"x; y"\n',
    "spaced.csv": 'id, input, target\n1, café au lait, NA\n2, 007, null\n3, "say ""hi"", twice", x; y\n',
    "joined.csv": CSV.replace("007", "\ufeffinput,target\n007"),
    "fenced.csv": f"```csv\n{CSV}```\n",
    "csv-without-extension": CSV,
    "UPPER.CSV": CSV,
    "unquoted.tsv": TSV,
    "spreadsheet.tsv": TSV.replace('say "hi", twice', '"say ""hi"", twice"'),
    "unicode-text.txt": TSV.encode("utf-16"),
    "tabs.csv": TSV,
    "plain.jsonl": JSONL,
    "untidy.jsonl": "\ufeff// a note\r\n" + JSONL.replace("\n", "\r\n\r\n").replace('"input"', '"Input"'),
    "lines.json": JSONL,
    "lines.txt": JSONL,
    "array.json": json.dumps(OBJECTS),
    "pretty.json": json.dumps(OBJECTS, indent=2),
    "array.jsonl": json.dumps(OBJECTS, indent=2),
    "array-without-extension": json.dumps(OBJECTS, indent=2),
    "fenced.json": f"```json\n{json.dumps(OBJECTS, indent=2)}\n```\n",
    "from-jq.json": "\n".join(json.dumps(record, indent=2) for record in OBJECTS),
}


@pytest.mark.parametrize("name", SAME_DATA)
def test_files_as_people_save_them(read, name):
    assert pairs(read(name, SAME_DATA[name])) == PAIRS


TAGGED = [("Zoë ran", "B-PER O"), ("# input", "O B-LOC")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", "Zoë\tB-PER\nran\tO\n\n#\tO\ninput\tB-LOC"),
        ("a.tsv", "Zoë\tB-PER\nran\tO\n\n\n#\tO\ninput\tB-LOC\n"),
        ("oct27.train", "Zoë\tB-PER\nran\tO\n\n#\tO\ninput\tB-LOC\n\n"),
        ("2003.txt", "-DOCSTART- -X- O\n\nZoë NNP B-PER\nran VBD O\n\n# SYM O\ninput NN B-LOC\n"),
        ("a.iob2", "# sent_id = 1\n1\tZoë\tB-PER\t-\n2\tran\tO\t-\n\n# text = x\n1\t#\tO\t-\n2\tinput\tB-LOC\t-\n"),
    ],
)
def test_conll_gives_a_record_per_sentence(read, name, content):
    assert pairs(read(name, content)) == TAGGED


def test_conllu_skips_ranges_and_offers_every_column(read):
    rows = [("1-2", "du", "_", "_"), ("1", "de", "de", "ADP"), ("2", "le", "le", "DET")]
    content = "".join("\t".join([*row, *"______"]) + "\n" for row in rows)
    assert pairs(read("a.conllu", content)) == [("de le", "ADP DET")]
    assert pairs(read("a.conllu", content, fields={"target": "column1"})) == [("de le", "1 2")]


def test_a_token_of_whitespace_keeps_its_tag(read):
    assert pairs(read("a.conll", "a\tD\n\xa0\tG\nNew York\t^\n")) == [("a ␣ New␣York", "D G ^")]


@pytest.mark.parametrize(
    "lines", [["the ball", "a cat"], ["input, then output", "b"], ["[[1,2],[3]", "[]"], [" a ", "b\x0bc\u2028d"]]
)
def test_plain_text_is_taken_as_it_stands(read, lines):
    assert [r.fields["input"] for r in read("a.txt", "\n\n".join(lines))] == lines


@pytest.mark.parametrize("lines", [['{"a": 1}', '{"a": '], ["B-PER O", "O O"]])
def test_outputs_that_look_like_another_format_stay_text(read, lines):
    assert [r.fields["output"] for r in read("a.txt", "\n".join(lines), required=["output"])] == lines


@pytest.mark.parametrize(
    ("name", "content", "line", "cause"),
    [
        ("a.jsonl", '{"input": "a"}\n{"input": \n{"input": "c"}', 2, "not valid JSON"),
        ("a.jsonl", '{"input": "a"}\n{"text": "b"}\n{"input": "c"}', 2, "no field 'input'"),
        ("a.jsonl", '{"input": "a"}\n{"input": NaN}\n{"input": "c"}', 2, "is null"),
        ("a.jsonl", '{"input": "a"}\n{"input": ["b"]}\n{"input": "c"}', 2, "must be text, not a list"),
        ("a.jsonl", '{"input": "a"}\n17\n"c"', 2, "must be a JSON object"),
        ("a.jsonl", '"a"\n' + "[" * 5000 + '\n"c"', 2, "nests too deeply"),
        ("a.json", '[{"input": "a"},\n{"input": b},\n{"input": "c"},\n]', 2, "not valid JSON"),
        ("a.csv", "input,target\na,1\nb,2,3\nc,4", 3, "3 cells under 2 columns"),
        ("a.csv", 'input,target\na,1\n"b,2\nc,4', 3, "quoted cell does not end"),
        ("a.csv", 'input,target\na,1\n"b,2\n"c",4', 3, "quoted cell does not end"),
        ("a.csv", "input,target\na,1\n,total\nc,4", 3, "the cell under 'input' is empty"),
        ("a.conll", "a\tX\n\nb\tX\nlost\n\nc\tX", 4, "expected 2 columns"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_record_costs_no_other(read, name, content, line, cause):
    first, bad, last = read(name, content)
    assert (first.fields["input"], last.fields["input"], last.index) == ("a", "c", 2)
    assert bad.where.endswith(f"{name}:{line}")
    assert cause in bad.error


def test_a_bad_first_line_does_not_hide_the_format(read):
    for name in ("a.jsonl", "piped"):
        assert pairs(read(name, '{"input": "a\n{"input": "b"}\n')) == [None, ("b", None)]


def test_a_cut_array_keeps_its_whole_records(read):
    assert pairs(read("a.json", '[{"input": "a"}, {"input": "b')) == [("a", None), None]
    assert "never closes" in read("a.json", '[{"input": "a"}, ')[-1].error


def test_quotes_in_a_corpus_tsv_are_text(read):
    sources = ['"Go', 'now"', '"hello"', '"a" and "b"']
    assert pairs(read("a.tsv", "input\ttarget\n" + "".join(f"{s}\tx\n" for s in sources))) == [
        (s, "x") for s in sources
    ]


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("a.jsonl", "\n", {}, "holds no records"),
        ("a.csv", "input\n", {}, "holds no records"),
        ("a.jsonl", '{"context": "a"}\n' * 3, {}, "--field input=NAME"),
        ("piped", '{"context": "a"}\n' * 3, {}, "--field input=NAME"),
        ("a.jsonl", '{"context": "a"}', {"fields": {"input": "contxt"}}, "did you mean 'context'"),
        ("a.jsonl", '{"Input": "a", "INPUT": "b"}', {}, "could each be 'input'"),
        ("a.csv", "source,answer\na,b\n", {}, "'source', 'answer'"),
        ("a.csv", "input,input\na,b\n", {}, "two columns are named 'input'"),
        ("a.arrow", "", {}, "save it as JSON Lines"),
        ("a.txt", "a", {"format": "jsnol"}, "did you mean 'jsonl'"),
        ("a.jsonl", '{"format": 2, "index": 0, "record": {}}', {}, "upgrade grammarc"),
    ],
)
def test_an_unusable_file_names_the_cause(read, name, content, options, cause):
    with pytest.raises(InputError, match=cause):
        read(name, content, **options)


def test_fields_are_renamed_and_the_record_is_kept_as_read(read):
    raw = {"input": "no", "context": "yes", "answers": {"text": ["a", "b"]}, "Max Len": 3}
    [record] = read(
        "a.jsonl", json.dumps(raw), fields={"input": "context", "target": "answers.text"}, optional=["max_len"]
    )
    assert (record.fields["input"], record.fields["target"], record.fields["max_len"]) == ("yes", ["a", "b"], 3)
    assert record.raw == raw


def test_columns_without_a_header_go_by_number(read):
    assert pairs(read("a.tsv", "a b\tx\nc\ty\n", fields={"input": "1", "target": "2"})) == [("a b", "x"), ("c", "y")]


TEXT = st.text(alphabet='ab ,;"\\[]{}\t\né', max_size=8)


@given(st.lists(st.tuples(TEXT, TEXT).map(lambda pair: tuple("x" + text for text in pair)), min_size=1, max_size=4))
def test_what_the_standard_writers_write_is_read_back(tmp_path_factory, rows):
    folder = tmp_path_factory.getbasetemp()
    objects = [{"input": source, "target": target} for source, target in rows]
    contents = {"flat.json": json.dumps(objects), "deep.json": json.dumps(objects, indent=1)}
    for name, delimiter in (("comma.csv", ","), ("semicolon.csv", ";")):
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("input", "target"), *rows])
        contents[name] = text.getvalue()
    for name, content in contents.items():
        (folder / name).write_bytes(content.encode())
        assert pairs(read_records(folder / name)) == rows, name


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv"])
def test_reading_holds_one_record_at_a_time(tmp_path, name):
    objects = [{"input": "x" * 2000}] * 2000
    contents = {"a.jsonl": "\n".join(map(json.dumps, objects)), "a.json": json.dumps(objects, indent=0)}
    (tmp_path / name).write_text(contents.get(name, "input\n" + ("x" * 2000 + "\n") * 2000))
    tracemalloc.start()
    count = sum(1 for _ in read_records(tmp_path / name))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 2000
    assert peak < (tmp_path / name).stat().st_size / 2
