"""What a type checker makes of a user's program."""

import pytest

from tests.cli.harness import ROOT

api = pytest.importorskip("mypy.api", reason="needs the dev extra")

PROGRAM = """
from typing import Any, assert_type

import pydantic

import grammarc
import grammarc_runtime as rt


class Drug(pydantic.BaseModel):
    name: str


async def main(model: rt.GeneratesText) -> None:
    drug = grammarc.from_json_schema(Drug).where(lambda text, record: True)
    assert_type(rt.enforce(model, drug, ["a"])[0].value, Drug | None)
    assert_type((await rt.aenforce(model, lambda record: drug, ["a"]))[0], rt.Result[Drug])
    assert_type(rt.enforce(model, drug, ["a"], errors="return")[0], rt.Result[Drug] | grammarc.GrammarcError)
    assert_type(next(rt.stream(model, drug, "a")), rt.Update | rt.Result[Drug])
    assert_type(rt.extract(model, drug, "a").items[0].value, Drug)
    assert_type(rt.enforce(model, grammarc.load("span"), ["a"])[0], rt.Result[Any])
"""


def test_a_results_value_has_the_type_of_its_model(tmp_path, monkeypatch):
    (tmp_path / "program.py").write_text(PROGRAM)
    skipped = "torch.*,transformers.*,peft.*,openai.*,ray.*"
    settings = f"[mypy]\nfollow_imports = silent\n[mypy-{skipped}]\nfollow_imports = skip\n"
    (tmp_path / "mypy.ini").write_text(settings)
    monkeypatch.setenv("MYPYPATH", f"{ROOT}:{ROOT / 'runtime'}")
    monkeypatch.chdir(tmp_path)
    report, _, status = api.run(["program.py"])
    assert status == 0, report
