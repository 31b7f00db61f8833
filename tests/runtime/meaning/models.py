"""Models that say what a test has them say, behind each kind of back end, and the specs that the tests share."""

import json

import grammarc
import grammarc_runtime as rt
from tests.runtime.servers.scripted import Scripted

DOSE_SCHEMA = {
    "type": "object",
    "properties": {
        "drug": {"type": "string", "description": "The generic name."},
        "dose_mg": {"type": "integer", "maximum": 1000},
        "route": {"enum": ["oral", "iv"]},
    },
    "required": ["drug", "dose_mg", "route"],
}
DOSE, SPAN = grammarc.from_json_schema(DOSE_SCHEMA), grammarc.load("span")
NOTE = "Give 1500 mg of metformin."
REFUSAL = "I'm sorry, but I can't help with that."


def dose(**changes):
    return json.dumps({"drug": "metformin", "dose_mg": 500, "route": "oral"} | changes)


def one_key(**schema):
    [(key, inner)] = schema.items()
    return grammarc.from_json_schema({"type": "object", "properties": {key: inner}, "required": [key]})


class Says(rt.GeneratesText):
    """It has only the one answer."""

    def __init__(self, text):
        self.text, self.requests = text, []

    def generate_text(self, requests):
        self.requests += requests
        return [self.text] * len(requests)


def served(script, constraint, record, dialect="llama.cpp", **options):
    """The result or the error, and the bodies of the requests."""
    with Scripted(script) as server:
        model = rt.from_server(server.url, "small", dialect=dialect, max_retries=0)
        return rt.enforce(model, constraint, [record], errors="return", **options)[0], server.bodies


def stubborn(own, forced):
    """A script that repeats its own answer, and under a grammar writes a valid one."""
    return lambda body: forced if "grammar" in body else own


def compliant(own, forced):
    """A script that writes whatever will pass, once it is told of a fault, and says yes to any question."""

    def script(body):
        if "yes or no" in body["messages"][-1]["content"]:
            return "Yes."
        return forced if "grammar" in body or len(body["messages"]) > 2 else own

    return script


def declining(own, forced):
    """A script that takes the way out once it is shown it."""
    return lambda body: "NO_ANSWER" if "NO_ANSWER" in json.dumps(body) else stubborn(own, forced)(body)
