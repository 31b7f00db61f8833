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
    assert (cut.valid, cut.truncated, mended.truncated) == (True, True, False)


def test_auto_recovers_first_unless_the_text_was_cut_off():
    results = rt.enforce(Echo(), AGE, TEXTS)
    assert [(it.method, it.valid, bool(it.fixes)) for it in results] == [
        ("recover", True, True),
        ("repair", True, False),
        ("repair", True, False),
    ]
