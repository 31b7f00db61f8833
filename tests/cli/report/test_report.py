import json
import shutil

import pytest

from tests.cli.harness import ROOT, cli, results_in

FIXTURE = ROOT / "tests/fixtures/results_v1.jsonl"
HOSTILE = "</script><!--<script><img src=x onerror=\"document.title='run'\"> &amp; $data \u2028"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser, tmp_path):
    """Opens the report of some results, and fails the test on any script error or further request."""
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", trouble.append)
    page.on("console", trouble.append)
    page.on("request", lambda request: request.url.endswith("report.html") or trouble.append(request))

    def show(lines):
        assert cli("report", "-", "-o", tmp_path / "report.html", stdin="\n".join(map(json.dumps, lines))).status == 0
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield show
    page.close()
    assert not trouble


def result(index, first="ab", last="ab", g=0, method="none", steps=0, broken=(), **record):
    trace = [{"step": 0, "output": first, "g": g}] + [{"step": steps, "output": last, "g": 0}] * (first != last)
    valid = g == 0 or first != last
    return {
        **{"format": 1, "index": index, "record": {"input": f"input {index}.", **record}, "unit": "chars"},
        **{"output": last, "valid": valid, "g": 0 if valid else g, "steps": steps, "method": method, "trace": trace},
        **{"initial_output": first, "initial_g": g, "initial_broken": list(broken), "over_length": False},
    }


MIXED = [
    result(0, target="ab"),
    result(1, "axb", "ab", 1, "nudge", 2, ["require A"], target=["no", "ab"]),
    result(2, "a", "ab", 1, "nudge", 7, ["require A", "require B"], target="ba"),
    result(3, "xxx", "ab", 3, "repair", 9, ["require A"], target="ba"),
    result(4, "b", "b", 2.5, "none", 9, ["require B"]),
    {"format": 1, "index": 5, "record": "{oops", "error": "not valid JSON"},
]


def listed(page):
    return [int(text) for text in page.locator(".index").all_text_contents()]


def test_figures_and_plots(show):
    page = show(MIXED)
    assert page.locator(".headlines b").all_text_contents() == ["66.7%", "16.7%", "50.0%", "1.88", "50.0%"]
    assert page.locator("#conversion title").all_text_contents() == [
        "by step 2: 1 of 4 (25.0%)",
        "by step 7: 2 of 4 (50.0%)",
    ]
    assert page.locator("#spread title").all_text_contents() == [
        "g 0.8 to 1: 2 converted by nudging",
        "g 2.4 to 2.6: 1 still invalid",
        "g 2.8 to 3: 1 repaired",
    ]
    assert page.locator(".rule").all_text_contents() == ["require A3", "require B2"]


def test_filters_differences_and_traces(show):
    page = show(MIXED)
    assert listed(page) == [0, 1, 2, 3, 4, 5]
    page.click(".rule >> nth=1")
    assert listed(page) == [2, 4]
    page.select_option("#outcome", "nudged")
    assert listed(page) == [2]
    page.click("#clear")
    page.select_option("#match", "false")
    page.select_option("#order", "initial_g")
    assert listed(page) == [3, 2]
    page.click("#clear")
    page.fill("#search", "AXB")
    assert listed(page) == [1]
    assert page.locator("summary del").all_text_contents() == ["x"]
    page.click("summary")
    assert page.locator("td").all_text_contents() == ["0", "1", "axb", "2", "0", "ab"]


def test_text_stays_text(show):
    job = {"spec": HOSTILE, "model": HOSTILE, "data": HOSTILE, "options": {HOSTILE: HOSTILE}}
    fields = {"input": HOSTILE, "target": HOSTILE + "t", HOSTILE: HOSTILE + "f"}
    lines = [
        result(0, HOSTILE, HOSTILE + "<b>", 1, HOSTILE, 1, [HOSTILE], **fields),
        {"format": 1, "index": 1, "record": HOSTILE, "error": HOSTILE},
    ]
    page = show([line | {"job": job} for line in lines])
    for summary in page.locator("summary").all():
        summary.click()
    assert page.locator("img, #list b").count() == 0
    assert page.locator("script").count() == 2
    assert page.text_content("h1") == f"{HOSTILE} on {HOSTILE}"
    assert page.text_content("summary .text") == HOSTILE + "<b>"
    assert page.text_content(".input") == page.text_content(".error") == HOSTILE
    page.click(".rule")
    assert listed(page) == [0]


def test_ten_thousand_records_are_shown_a_page_at_a_time(show):
    page = show([result(n, "axb", "ab", 1 + n % 40, "nudge", 1 + n % 100) for n in range(10_000)])
    assert page.locator("*").count() < 1500
    page.click("#next")
    assert listed(page) == list(range(50, 100))
    page.fill("#search", "input 9999.")
    assert listed(page) == [9999]


def test_the_stored_format_opens(show):
    stored = results_in(FIXTURE)
    assert listed(show(stored)) == [line["index"] for line in stored]


def test_a_torn_last_line_is_left_out():
    status, out, err = cli("report", "-", stdin=FIXTURE.read_text()[:-30])
    assert (status, out[:15]) == (0, "<!doctype html>")
    assert "left out 1 line" in err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"trace": [{"step": 0, "output": 7, "g": 0}]}, "trace[0].output: 7 is not of type 'string'"),
        ({"trace": {}}, "trace: {} is not of type 'array'"),
        ({"steps": 1.0}, "steps: 1.0 is not of type 'integer'"),
        ({"unit": "bytes"}, "unit: 'bytes' is not one of"),
        ({"status": "cut_off"}, "status: 'ok' was expected"),
        ({"valid": False}, "status: 'ok' is not one of"),
        ({"confidence": {"/a": "high"}}, "'high' is not of type 'number'"),
        ({"job": {"options": []}}, "job.options: [] is not of type 'object'"),
        ({"output": ["long"] * 1000}, "output: …"),
    ],
)
def test_a_damaged_line_is_named_with_its_cause_even_after_a_like_good_one(change, cause):
    good = result(0) | {"status": "ok", "confidence": {"/a": 0.5}, "job": {"options": {}}}
    status, _, err = cli("report", "-", stdin=f"{json.dumps(good)}\n{json.dumps(good | change)}")
    assert status == 0
    assert "left out 1 line, from standard input:2 on" in err
    assert cause in err
    assert len(err) < 300


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "r.html", "holds no results"),
        ('{"input": "a"}', "r.html", "holds no results"),
        (json.dumps(result(0) | {"trace": [1]}), "r.html", "holds no results"),
        (json.dumps(result(0) | {"format": 2}), "r.html", "upgrade grammarc"),
        (json.dumps(result(0)), "out.jsonl", "must name a .html file"),
        (json.dumps(result(0)), "missing/r.html", "cannot write"),
    ],
)
def test_mistakes(tmp_path, content, name, cause):
    status, _, err = cli("report", "-", "-o", tmp_path / name, stdin=content)
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert cause in err


def verdicts(command, *outputs):
    return cli(command, "json", "-", "--json", stdin="\n".join(json.dumps({"output": it}) for it in outputs)).lines


def test_what_recover_prints_shows_its_fixes_and_refusals(show):
    page = show(verdicts("recover", "[1]", f"{HOSTILE}\n{{'a': None}}", '["cut', "<b>No.</b>", None))
    assert page.locator(".badge").all_text_contents() == ["valid", "recovered", "recovered", "refused", "failed"]
    assert page.locator("details").nth(1).locator("ins").all_text_contents() == ['"', '"', "null"]
    assert "cut off" in page.locator(".status").nth(2).text_content()
    assert "no answer in the text '<b>No.</b>'" in page.locator(".problems li").first.text_content()
    page.locator("summary").nth(1).click()
    assert page.locator(".more dt").all_text_contents() == ["answer", "surroundings", "respell", "respell", "respell"]
    page.select_option("#outcome", "invalid")
    assert listed(page) == [3]


def test_what_check_prints_shows_its_problems(show):
    page = show(verdicts("check", "[1]", "[1,]"))
    assert page.locator(".headlines h2").all_text_contents() == ["Valid", "Invalid"]
    assert page.locator(".problems li").all_text_contents() == ["line 1, column 3: ',' does not belong here"]
    page.fill("#search", "belong")
    assert listed(page) == [1]


def test_a_document_is_shown_with_its_quotes_coloured_by_confidence(show):
    text = f"😀 Ada Lovelace met Bob and Cy. {HOSTILE} Then rain."
    quotes = {"/0/a": "Ada Lovelace", "/1/a": "Bob", "/2/a": "Cy", "/3/a": HOSTILE, "/4/a": "Lovelace"}
    citations = [
        {"path": path, "text": it, "start": text.index(it), "end": text.index(it) + len(it), "source": "input"}
        for path, it in quotes.items()
    ]
    failure = {"start": text.index("Then"), "end": len(text), "status": "cut_off", "refusal": HOSTILE}
    found = {"command": "extract", "citations": citations, "value": [{"a": it} for it in quotes.values()]}
    found |= {"confidence": {"/0/a": 0.95, "/1/a": 0.6, "/2/a": 0.1, "/4/a": 0.6}, "failures": [failure]}
    page = show([result(0, input=text, document=HOSTILE) | found | {"valid": False, "status": "cut_off"}])
    marks = page.locator(".passage mark")
    assert (page.text_content(".passage"), page.text_content(".passage .unread")) == (text, "Then rain.")
    assert marks.all_text_contents() == ["Ada ", "Lovelace", "Bob", "Cy", HOSTILE]
    sure, overlapped, likely, *others = marks.evaluate_all("all => all.map(it => getComputedStyle(it).backgroundColor)")
    assert overlapped == likely and len({sure, likely, *others}) == 4
    assert marks.nth(2).get_attribute("title") == "/1/a confidence 0.60"
    assert page.locator(".headlines b").all_text_contents() == ["5", "1"]
    assert (page.locator(".items li").count(), page.locator("img").count()) == (5, 0)
