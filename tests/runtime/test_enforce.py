import json
import threading

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from tests.runtime.small_models import LIST, chars, gru, table

BUS = {"car": 0.6, "bus": 0.39, "cart": 0.01}
VEHICLES = 'V -> "cart" | "bus"'


def one(model, rules, **options):
    return rt.enforce(model, chars(rules), ["x"], **options)[0]


@pytest.mark.parametrize(
    ("options", "output", "made_by"),
    [
        ({"method": "none"}, "car", "none"),
        ({"method": "repair"}, "cart", "repair"),
        ({"method": "mask"}, "cart", "mask"),
        ({"method": "mask", "beams": 3}, "bus", "mask"),
        ({"method": "nudge"}, "bus", "nudge"),
        ({"method": "nudge", "beams": 3}, "bus", "nudge"),
    ],
)
def test_a_greedy_prefix_that_forces_an_unlikely_option(options, output, made_by):
    result = one(table(BUS), VEHICLES, **options)
    assert (result.output, result.method, result.valid) == (output, made_by, output != "car")
    assert (result.initial_output, result.initial_g) == ("car", 1)
    assert result.trace[0] == (0, "car", 1)
    assert result.trace[-1] == (result.steps, output, result.g)


@pytest.mark.parametrize("options", [{}, {"max_steps": 0}, {"beams": 2}])
def test_auto_escapes_the_greedy_prefix(options):
    assert one(table(BUS), VEHICLES, **options).output == "bus"


@pytest.mark.parametrize(
    ("liked", "cap", "answer"), [("[ 1, 2, 3 ]", 9, "[1,2,3]"), ("[ 1, 2", 16, "[1,2]"), ("[ 1, 2)", 16, "[1,2]")]
)
def test_auto_does_not_empty_a_list_that_has_another_fault_too(liked, cap, answer):
    model = table({liked: 0.9, "[]": 0.01})
    assert one(model, LIST + '\nL -> "[" "]"', max_length=cap).output == answer


@pytest.mark.parametrize("others", [{"[]": 0.1}, {"[]": 0.09, "[1,2]": 0.01}])
def test_auto_does_not_empty_a_list(others):
    model, rules = table({"[ 1, 2 ]": 0.9, **others}), LIST + '\nL -> "[" "]"'
    assert one(model, rules, method="mask").output == "[]"
    assert one(model, rules).output == "[1,2]"


@pytest.mark.parametrize("method", ["mask", "auto"])
@pytest.mark.parametrize("beams", [1, 4])
def test_an_output_cut_off_by_the_cap_is_finished_within_it(method, beams):
    result = one(table({"[[1,2],[3,4]]": 1}), LIST, method=method, beams=beams, max_length=9)
    assert (result.initial_output, result.initial_g) == (
        "[[1,2],[" if (method, beams) == ("mask", 1) else "[[1,2],[3",
        2,
    )
    assert result.valid and len(result.output) <= 9 and not result.over_length


@pytest.mark.parametrize("method", ["mask", "auto", "nudge"])
def test_endless_whitespace_ends(method):
    result = one(table({"(x" + " " * 30: 1}, ")"), 'S -> "(" " "* "x" " "* ")"', method=method, max_length=12)
    assert (result.initial_output, result.initial_g) == ("(x" + " " * 10, 1)
    assert result.valid and len(result.output) <= 12


@pytest.mark.parametrize("method", ["mask", "auto", "repair"])
def test_beam_search_gives_valid_outputs(method):
    inputs = ["1", "12", "[1", "2,]", "]]]", ""]
    results = rt.enforce(gru("[],12"), chars(LIST), inputs, method, beams=4, max_length=12, max_steps=5)
    assert [result.g for result in results] == [0] * len(inputs)
    assert all(chars(LIST).bind().accepts(result.output) for result in results)


def test_where_nothing_fits_the_cap():
    model, rules = table({"ab": 1}), 'S -> "a"{6}'
    for method in ("repair", "auto"):
        result = one(model, rules, method=method, max_length=4)
        assert (result.output, result.over_length) == ("aaaaaa", True)
    with pytest.raises(grammarc.InputError, match=r"max_length=4.*6 tokens"):
        one(model, rules, method="mask", max_length=4)


@pytest.mark.parametrize("method", rt.METHODS)
def test_a_valid_output_is_untouched(method):
    result = one(table({"bus": 0.9, "cart": 0.1}), VEHICLES, method=method)
    assert (result.output, result.method, result.steps, result.initial_broken) == ("bus", "none", 0, ())


def test_the_model_breaks_ties_between_repairs():
    for likelier in "bc":
        model = table({"xa": 0.7, f"{likelier}a": 0.3}, "bc")
        assert one(model, 'S -> [bc] "a"', method="repair").output == f"{likelier}a"
    assert one(table({"1!": 0.7, "1q": 0.3}), 'S -> "1" [a-z]', method="repair").output == "1q"


@pytest.mark.parametrize("method", ["mask", "auto", "repair"])
def test_logits_of_minus_infinity(method):
    assert one(table({"car": 1}, "tbus", floor=0), VEHICLES, method=method, max_steps=3).valid


def test_nudging_a_model_too_confident_for_float64():
    model = table({"car": 1, "bus": 1e-30}, floor=1e-36)
    assert one(model, 'V -> "bus"', method="nudge").output == "bus"
    assert not one(model, 'V -> "bus"', method="paper", max_steps=20).valid


def test_state_does_not_leak_between_inputs():
    results = rt.enforce(table({"ana": 1}, "bo"), chars("require copy(input)"), ["ana", "bo", "ana"])
    assert [(result.initial_g, result.output) for result in results] == [(0, "ana"), (3, "bo"), (0, "ana")]
    assert results[1].initial_broken == ("require copy(input)",)


def test_words_and_params():
    model = gru(["ask", "tell", "mia", "bo"])
    constraint = grammarc.compile('param names: list\nS -> ("ask" | "tell") one_of(names)')
    records = [{"input": "ask mia", "names": [name], "other": 1} for name in ("mia", "bo")]
    for method in ("mask", "repair", "auto"):
        results = rt.enforce(model, constraint, records, method, max_length=5)
        assert [result.output.split(" ")[1:] for result in results] == [["mia"], ["bo"]]


def test_a_users_own_g_replaces_the_count():
    seen = set()

    def g(text, output):
        seen.add(text)
        return 0.5 * output.count("r")

    result = one(table(BUS), "S -> .*", method="nudge", g=g)
    assert (result.output, result.initial_g, result.g, seen) == ("bus", 0.5, 0, {"x"})
    assert one(table(BUS), "S -> .*", g=g).output == "bus"


def test_a_timeout_stops_nudging_and_auto_stays_valid():
    assert one(table(BUS), VEHICLES, method="nudge", timeout=0).steps == 0
    result = one(table(BUS), VEHICLES, timeout=0)
    assert result.valid and result.steps == 0


def snapshot(net):
    return [
        [(id(p), p.detach().numpy().tobytes(), p.requires_grad, id(p.grad), p._version) for p in net.parameters()],
        [(layer.training, len(layer._forward_hooks)) for layer in net.modules()],
        torch.get_rng_state().tolist(),
    ]


@pytest.mark.parametrize("fails", [False, True])
def test_the_model_comes_back_as_it_was(fails):
    model = gru("ab")
    model.module.head.eval().bias.grad = torch.ones(5)
    model.module.embedding.requires_grad_(False)
    before, calls = snapshot(model.module), []

    def interrupt(layer, inputs):
        calls.append(torch.is_grad_enabled())
        if fails and sum(calls) == 2:
            raise KeyboardInterrupt

    model.module.register_forward_pre_hook(interrupt)
    try:
        result = one_nudged(model)
    except KeyboardInterrupt:
        result = None
    assert (result is None) == fails and sum(calls) >= 2
    assert snapshot(model.module) == before


def one_nudged(model):
    return rt.enforce(model, chars('S -> "abba"'), ["ab"], "nudge", max_length=6)[0]


def test_frozen_models_and_outer_gradient_modes_change_nothing():
    expected = one_nudged(gru("ab"))
    assert expected.valid and expected.steps
    frozen = gru("ab")
    frozen.module.requires_grad_(False)
    with torch.no_grad():
        assert one_nudged(frozen) == expected
    with torch.inference_mode():
        assert one_nudged(gru("ab")) == expected


def test_threads_may_share_a_model():
    model, results = gru("ab"), []
    threads = [threading.Thread(target=lambda: results.append(one_nudged(model))) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [one_nudged(gru("ab"))] * 3


def test_one_bad_record_costs_no_other_its_result():
    model, constraint = gru("ab"), chars('require "a"* & .{len(input)} & ~"aaa"')

    def refuse_long_sources(layer, inputs):
        if inputs[0].shape[1] > 4:
            raise IndexError("position 5 is out of range")

    model.module.register_forward_pre_hook(refuse_long_sources)
    inputs, reported = ["a", "z", "aaa", 7, {"text": "a"}, "ababa", "ab"], {}
    results = rt.enforce(model, constraint, inputs, errors="return", max_length=6, on_result=reported.__setitem__)
    assert [results[0].output, results[6].output] == ["a", "aa"]
    assert isinstance(results[2], grammarc.EmptyLanguageError)
    for index, cause in {1: "'z'", 3: "int", 4: "'input'", 5: "position 5"}.items():
        assert isinstance(results[index], grammarc.InputError) and cause in str(results[index])
    assert reported == dict(enumerate(results))
    with pytest.raises(grammarc.InputError, match="'z'"):
        rt.enforce(model, constraint, inputs)


def test_an_exception_in_the_callback_ends_the_run():
    with pytest.raises(ZeroDivisionError):
        one(table(BUS), VEHICLES, errors="return", on_result=lambda index, result: 1 / 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "best"}, "unknown method 'best'"),
        ({"beams": 0}, "beams"),
        ({"max_steps": -1}, "max_steps"),
        ({"max_length": 2.5}, "max_length"),
        ({"batch_size": 0}, "batch_size"),
        ({"timeout": float("nan")}, "timeout"),
        ({"temperature": -1}, "temperature"),
        ({"temperature": "hot"}, "temperature"),
        ({"top_p": 0}, "top_p"),
        ({"seed": 1.5}, "seed"),
        ({"n": 0}, "n must"),
        ({"errors": "ignore"}, "errors"),
        ({"weights": "attention"}, "'attention' matches no parameter"),
        ({"weights": []}, "weights"),
        ({"g": 3}, "g must be a function"),
        ({"g": lambda text, output: -1}, "at least 0"),
        ({"g": lambda text, output: None}, "must return a number"),
        ({"soft": lambda text, output: 0, "method": "mask"}, "soft works with"),
        ({"prompt": "{question}"}, "needs the field 'question'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(grammarc.InputError, match=message):
        one(table(BUS), VEHICLES, **options)


def test_a_lone_text_is_not_taken_for_a_list_of_inputs():
    with pytest.raises(grammarc.InputError, match="list of texts"):
        rt.enforce(table(BUS), chars(VEHICLES), "xx")
    assert rt.enforce(table(BUS), chars(VEHICLES), iter([])) == []


def test_a_result_as_json_and_as_html():
    result = one(table({"<b>": 0.6, "<i>": 0.4}), 'S -> "<i>"', method="nudge")
    assert json.loads(json.dumps(result.to_dict()))["trace"] == [
        {"step": 0, "output": "<b>", "g": 1},
        {"step": result.steps, "output": "<i>", "g": 0},
    ]
    assert "&lt;b&gt;" in result._repr_html_() and "<b>" not in result._repr_html_()


def test_auto_does_not_nudge_where_the_mistake_shows_at_once():
    assert one(table({"I cannot": 1, "[1]": 1e-6}, floor=1e-9), LIST).steps == 0


def test_nudging_stops_at_once_where_no_valid_output_can_be_written():
    for rules in ('S -> "złota"', 'S -> "a"{9}'):
        result = one(table({"zota": 1}), rules, method="nudge", max_length=6)
        assert (result.valid, result.steps) == (False, 0)


def test_auto_supplies_a_character_that_the_model_cannot_write():
    result = one(table({"zota": 0.9, "bus": 0.1}), 'require "złota" | "bus"')
    assert (result.output, result.method) == ("złota", "repair")
