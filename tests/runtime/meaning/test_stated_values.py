"""No number, date or null that a model states is another in a valid result, whatever the model writes next."""

import datetime
import json
import random

import pytest

import grammarc
import grammarc_runtime as rt
from tests.runtime.meaning.models import Says, compliant, stubborn
from tests.runtime.servers.scripted import Scripted, asked
from tests.runtime.small_models import table

pytest.importorskip("openai", reason="needs the server extra")

CASES = 120
RECORD = grammarc.from_json_schema(
    {
        "type": "object",
        "properties": {
            "count": {"type": "integer", "minimum": 0, "maximum": 1000},
            "day": {"type": "string", "format": "date"},
            "prices": {"type": "array", "items": {"type": "number", "maximum": 99}, "maxItems": 2},
        },
        "required": ["count", "day", "prices"],
    }
)
LAYOUTS = [
    json.dumps,
    repr,
    lambda value: f"Here it is:\n```json\n{json.dumps(value, indent=2)}\n```",
    lambda value: json.dumps(value).replace(', "', ' "'),
]


def case(rng):
    """What the model means, how it writes that, and a valid answer that keeps only some of it."""
    count = rng.choice([rng.randint(0, 1000), rng.randint(0, 1000), rng.randint(1001, 99_999), -7, 0.5, None])
    day = rng.choice([None, *[datetime.date(2020, 1, 1) + datetime.timedelta(rng.randrange(2000))] * 4])
    prices = [rng.choice([rng.randint(1, 99), 2.25, 4.5, 250]) for _ in range(rng.choice([0, 1, 2, 2, 3]))]
    meant = {"count": count, "day": day and day.isoformat(), "prices": prices}
    written = meant | {
        "count": None if count is None else rng.choice([count, str(count), f"{count:,}"]),
        "day": day and day.strftime(rng.choice(["%Y-%m-%d", "%d %B %Y", "%b %d, %Y"])),
    }
    near = int(str(abs(int(count or 0)))[:3])
    forced = {
        "count": rng.choice([near, near, near, 1000, 0]),
        "day": rng.choice([meant["day"] or "2024-01-01", meant["day"] or "1970-01-01", "3030-03-03"]),
        "prices": [min(price, 99) for price in prices[:2]],
    }
    return meant, rng.choice(LAYOUTS)(written), json.dumps(forced)


def assert_kept(results, meanings):
    assert all(result.value == meant for result, meant in zip(results, meanings, strict=True) if result.valid)
    assert {"ok", "conflict"} <= {result.status for result in results}


@pytest.mark.parametrize("manner", [stubborn, compliant])
@pytest.mark.parametrize("is_in_request", [True, False])
def test_on_a_server(manner, is_in_request):
    rng = random.Random(0)
    cases = [case(rng) for _ in range(CASES)]
    inputs = [f"#{'i' * number}# {own * is_in_request}" for number, (_, own, _) in enumerate(cases)]
    with Scripted(lambda body: manner(*cases[asked(body).index("#", 1) - 1][1:])(body)) as server:
        results = rt.enforce(rt.from_server(server.url), RECORD, inputs)
    assert_kept(results, [meant for meant, _, _ in cases])


def test_on_a_back_end_of_text():
    rng = random.Random(1)
    cases = [case(rng) for _ in range(CASES)]
    assert_kept([rt.enforce(Says(own), RECORD, ["Go."])[0] for _, own, _ in cases], [meant for meant, _, _ in cases])


def test_under_a_real_mask():
    rng = random.Random(2)
    cases = [case(rng) for _ in range(CASES // 10)]
    cases += [
        ({"count": 7, "day": "2024-03-03", "prices": []}, '{"count": 7, "day": "March 3, 2024", "prices": []}', None)
    ]
    models = (table({own: 0.9, forced or json.dumps(meant): 0.1}) for meant, own, forced in cases)
    results = [rt.enforce(model, RECORD, ["x"], max_length=200)[0] for model in models]
    assert_kept(results, [meant for meant, _, _ in cases])
    assert (results[-1].status, results[-1].method) == ("ok", "mask")
