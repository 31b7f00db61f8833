"""Questions to SQL that SQLite can prepare, from granite-4.0-350m as it is published. With no data, on a small shop."""

import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

import grammarc
import grammarc_runtime as rt
from examples.common.task import Record, Splits, Task, main, read_jsonl
from examples.text_to_sql.rows import same_rows

SHOP = {
    "customer": {"id": "number", "name": "text", "city": "text"},
    "product": {"id": "number", "title": "text", "price": "number"},
    "purchase": {"customer_id": "number", "product_id": "number", "quantity": "number"},
}
QUESTIONS = [
    "How many customers live in Lagos?",
    "What are the titles of the products that customers from Lisbon have bought?",
    "Which city's customers have bought the largest quantity in all?",
    "What is each customer's telephone number?",
]


PROMPT = "Tables:\n{schema}\n\nWrite one SQLite query, and nothing else, that answers: {input}"
SHOWN = [  # without one answer to go by, the model wraps its query in a paragraph of prose
    {"role": "user", "content": PROMPT.format(schema="book(id, title, year)", input="Which books are from 1990?")},
    {"role": "assistant", "content": "SELECT title FROM book WHERE year = 1990"},
]


def record_of(question: str, tables: dict[str, dict[str, str]], links: list[list[list[str]]]) -> Record:
    """`table_columns` is the spec's param, and `schema` is what the model is shown."""
    lines = [f"{table}({', '.join(columns)})" for table, columns in tables.items()]
    lines += [f"{'.'.join(child)} references {'.'.join(parent)}" for child, parent in links]
    messages = [*SHOWN, {"role": "user", "content": question}]
    return {"messages": messages, "table_columns": tables, "schema": "\n".join(lines)}


def read(data: Path) -> Splits:
    """The target is the right query with its database's schema, as JSON."""
    schemas = json.loads((data / "schemas.json").read_text(encoding="utf-8"))

    def record(row: Record) -> Record:
        schema = schemas[row["database"]]
        target = json.dumps([row["target"], schema])
        return record_of(row["input"], schema["tables"], schema["foreign_keys"]) | {"target": target}

    return {split: list(map(record, read_jsonl(data / f"{split}.jsonl"))) for split in ("dev", "test")}


TASK = Task(
    name="text_to_sql",
    spec="sql",
    read=read,
    source=(
        "The folder needs dev.jsonl and test.jsonl, with `database`, `input` and `target`; and schemas.json, with each "
        "database's `tables`, `primary_keys` and `foreign_keys`. They are from Spider, github.com/taoyds/spider."
    ),
    train=None,
    model="ibm-granite/granite-4.0-350m",
    dtype="float32",
    metric=same_rows,
    max_length=128,
    prompt=PROMPT,
)


def on_the_shop() -> None:
    links = [[["purchase", f"{table}_id"], [table, "id"]] for table in ("customer", "product")]
    records = [record_of(question, SHOP, links) for question in QUESTIONS]
    results = rt.enforce(TASK.load_model(), grammarc.load("sql"), records, **TASK.options)
    for question, result in zip(QUESTIONS, results, strict=True):
        print(question)
        print(f"  at first  {' '.join(result.initial_output.split())}")
        answer = f"{' '.join(result.output.split())}   (by {result.method})" if result.valid else result.refusal
        print(f"  {result.status:<9} {answer}")


if __name__ == "__main__":
    main(TASK) if sys.argv[1:] else on_the_shop()
