import json

import grammarc
import grammarc_runtime as rt

AGE = grammarc.from_json_schema({"type": "object", "properties": {"age": {"maximum": 120}}, "required": ["age"]})
TEXTS = ["Sure: {age: 36}", '{"age": 360}', '{"age": 3, "note": "cut']


class Echo(rt.GeneratesText):
    def generate_text(self, requests):
        return [request.input for request in requests]


def test_a_result_lists_its_fixes_or_says_why_it_is_invalid():
    mended, refused, cut = rt.enforce(Echo(), AGE, TEXTS, method="recover")
    assert (mended.output, mended.method, mended.valid) == ('{"age": 36}', "recover", True)
    assert [fix["kind"] for fix in json.loads(json.dumps(mended.to_dict()))["fixes"]] == [
        "surroundings",
        *["insert"] * 2,
    ]
    assert (refused.output, refused.valid, refused.refusal) == (TEXTS[1], False, "/age: 360 is above the maximum, 120")
    assert (cut.status, cut.truncated, mended.truncated) == ("cut_off", True, False)


def test_auto_recovers_and_forces_nothing():
    results = rt.enforce(Echo(), AGE, TEXTS)
    assert [(it.status, it.output) for it in results] == [
        ("ok", '{"age": 36}'),
        ("conflict", '{"age": 360}'),
        ("cut_off", '{"age": 3, "note": "cut"}'),
    ]


def test_under_any_json_only_missing_brackets_are_added():
    results = rt.enforce(Echo(), grammarc.load("json"), ["[1, 2", '["a", "b', "[" + "1, " * 9 + "1"], max_length=20)
    assert [it.status for it in results] == ["ok", "cut_off", "cut_off"]
    assert (results[0].output, results[0].method, results[0].truncated) == ("[1, 2]", "repair", True)
