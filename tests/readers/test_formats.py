import pickle

import grammarc
from grammarc.readers.formats import FORMATS, Format
from grammarc.spec.syntax.build import alt
from grammarc.spec.syntax.module import Module
from grammarc.spec.tree import Literal, Origin, Require, Spec


def read_choices(source, imports):
    require = Require(alt(*map(Literal, source.text.split())), "one of the choices", at=source.at_offset(0))
    return Module(Spec(Origin(source.name, "choices", source.text), (), (require,), output_unit="chars"))


def test_a_format_is_one_reader_and_one_entry(tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS, "choices", Format((".choices",), read_choices))
    (tmp_path / "answer.choices").write_text("yes\nno\n")
    (tmp_path / "twice.cfg").write_text('%output chars\n%import "answer.choices" (Start)\nS -> Start "," Start')
    assert grammarc.load(tmp_path / "answer.choices").bind().repair("yess").output == "yes"
    assert pickle.loads(pickle.dumps(grammarc.load(tmp_path / "twice.cfg"))).bind().accepts("no,yes")
