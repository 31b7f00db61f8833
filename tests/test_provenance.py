from benchmarks.provenance import digest


def test_saved_results_are_dropped_when_the_code_or_an_input_changes(tmp_path):
    files = [tmp_path / name for name in ("grammarc/repair/a.py", "specs/a.cfg", "model/weights", "data.jsonl")]
    for path in files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("old")

    def current():
        return digest(tmp_path / "model", tmp_path / "data.jsonl", root=tmp_path)

    seen = [current()]
    (tmp_path / "grammarc/repair/a.nbi").write_text("a cache")
    assert current() == seen[0]
    for path in files:
        path.write_text("new")
        seen.append(current())
    assert len(set(seen)) == len(seen)
