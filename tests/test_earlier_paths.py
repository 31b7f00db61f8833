"""Import paths that a release's examples used."""

from grammarc.records import read_records
from grammarc_runtime import Model
from grammarc_runtime.models import protocol


def test_they_still_work(tmp_path):
    (tmp_path / "data.conll").write_text("Ada\tB-PER\nleft\tO\n")
    assert [record.checked()["target"] for record in read_records(tmp_path / "data.conll")] == ["B-PER O"]
    assert protocol.Model is Model
