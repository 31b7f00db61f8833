import copy
import itertools
import math
import pickle

import pytest
import torch

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.losses import SemanticLoss

TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
BIO = grammarc.load("bio")


def noise(*shape, dtype=torch.float64):
    return torch.randn(*shape, dtype=dtype, generator=torch.Generator().manual_seed(0))


def words(*lengths):
    return [" ".join(["w"] * length) for length in lengths]


def is_bio(tags):
    return all(not tag.startswith("I-") or before[2:] == tag[2:] for before, tag in itertools.pairwise(["O", *tags]))


def is_one_tree(program, shifts=3):
    stack = popped = 0
    for symbol in program:
        if (symbol == "s" and popped) or (symbol == "r" and not stack) or (symbol == "!" and not popped):
            return False
        stack, popped = (stack - 1, popped + 1) if symbol == "r" else (stack + 1, 0)
    return (stack, popped) == (1, 0) and program.count("s") == shifts


@pytest.mark.parametrize(
    ("spec", "vocab", "inputs", "lengths", "is_valid"),
    [("bio", TAGS, words(4, 1, 0, 3), [4, 1, 0, 3], is_bio), ("shift_reduce_exact", "sr!", words(3), [9], is_one_tree)],
)
def test_loss_and_best_equal_enumeration(spec, vocab, inputs, lengths, is_valid):
    constraint, logits = grammarc.load(spec), noise(len(inputs), max(lengths), len(vocab))
    losses = SemanticLoss(constraint, vocab, reduction="none")(logits, inputs, torch.tensor(lengths))
    best = rt.best_valid(constraint, logits, vocab, inputs, lengths)
    for row, length in enumerate(lengths):
        rows = logits[row].softmax(-1).tolist()
        chances = {
            output: math.prod(rows[at][vocab.index(symbol)] for at, symbol in enumerate(output))
            for output in itertools.product(vocab, repeat=length)
            if is_valid(output)
        }
        assert losses[row].item() == pytest.approx(-math.log(sum(chances.values())), abs=1e-12)
        assert best[row] == grammarc.join(max(chances, key=chances.get), constraint.output_unit)


@pytest.mark.parametrize(
    ("spec", "vocab", "inputs", "lengths"),
    [
        ("bio", TAGS, words(4, 2), [4, 2]),
        ("shift_reduce_exact", "sr!", words(3, 2), [9, 5]),
        ("json", "[]1,", None, [5, 2]),
    ],
)
def test_gradcheck(spec, vocab, inputs, lengths):
    loss = SemanticLoss(grammarc.load(spec), vocab, reduction="none")
    logits = noise(2, max(lengths), len(vocab)).requires_grad_()
    assert torch.autograd.gradcheck(lambda it: loss(it, inputs, lengths), logits)


def test_padding_may_hold_anything_and_the_logits_are_left_alone():
    logits = noise(2, 4, 5)
    expected = SemanticLoss(BIO, TAGS)(logits, words(4, 2), [4, 2])
    logits[1, 2], logits[1, 3] = math.nan, -math.inf
    before = logits.requires_grad_().detach().clone()
    loss = SemanticLoss(BIO, TAGS)(logits, words(4, 2), [4, 2])
    loss.backward()
    assert loss == expected
    assert logits.grad[:, :2].all()
    assert not logits.grad[1, 2:].any()
    assert rt.best_valid(BIO, logits, TAGS, words(4, 2), [4, 2])[1].count(" ") == 1
    torch.testing.assert_close(logits.detach(), before, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_reductions_follow_the_dtype(dtype):
    logits = noise(3, 4, 5, dtype=dtype).requires_grad_()
    each, total, mean = (
        SemanticLoss(BIO, TAGS, reduction=it)(logits, words(4, 4, 4)) for it in ("none", "sum", "mean")
    )
    mean.backward()
    assert each.dtype == total.dtype == logits.grad.dtype == dtype
    torch.testing.assert_close(torch.stack([total, mean]), torch.stack([each.sum(), each.mean()]))


def test_long_and_confidently_wrong_stays_finite_in_float32():
    logits = torch.zeros(1, 3000, 5)
    logits[..., TAGS.index("I-PER")] = 200
    loss = SemanticLoss(grammarc.compile('require ("O" | "B-PER")*'), TAGS)(logits.requires_grad_())
    loss.backward()
    assert loss.item() == pytest.approx(3000 * (200 - math.log(2)))
    assert logits.grad.isfinite().all()


def test_logits_that_rule_out_every_valid_output_give_infinity_and_no_nan():
    logits = torch.full((1, 1, 5), -math.inf).index_fill(2, torch.tensor(2), 0).requires_grad_()
    loss = SemanticLoss(BIO, TAGS)(logits, words(1))
    loss.backward()
    assert loss == math.inf
    assert not logits.grad.any()


def test_nan_logits_show_in_the_loss():
    assert SemanticLoss(BIO, TAGS)(torch.full((1, 2, 5), math.nan), words(2)).isnan()


def test_an_empty_batch():
    assert SemanticLoss(BIO, TAGS)(torch.zeros(0, 3, 5), []) == 0


def test_records_supply_params():
    records = [{"input": "w", "types": types} for types in (["PER"], [], ["PER", "LOC"])]
    losses = SemanticLoss(BIO, TAGS, reduction="none")(torch.zeros(3, 1, 5), records)
    assert (-losses).exp().tolist() == pytest.approx([2 / 5, 1 / 5, 3 / 5])


def test_it_copies_and_pickles_after_use():
    loss, logits = SemanticLoss(BIO, TAGS), noise(1, 3, 5)
    expected = loss(logits, words(3))
    assert copy.deepcopy(loss)(logits, words(3)) == pickle.loads(pickle.dumps(loss))(logits, words(3)) == expected


def test_a_length_without_a_valid_output_names_its_row():
    for call in (SemanticLoss(BIO, TAGS), lambda logits, inputs: rt.best_valid(BIO, logits, TAGS, inputs)):
        with pytest.raises(grammarc.EmptyLanguageError, match=r"length 4 .* length 2\nin row 1"):
            call(noise(2, 4, 5), words(4, 2))


def test_the_papers_grammar_is_exact_though_it_has_a_cycle():
    constraint, logits = grammarc.load("shift_reduce"), noise(1, 9, 3).log_softmax(-1)
    valid = filter(constraint.bind("w w w").accepts, map("".join, itertools.product("sr!", repeat=9)))
    scores = {it: logits[0, range(9), ["sr!".index(symbol) for symbol in it]].sum() for it in valid}
    loss = SemanticLoss(constraint, "sr!")(logits, words(3))
    assert loss.item() == pytest.approx(-torch.stack(list(scores.values())).logsumexp(0).item())
    assert rt.best_valid(constraint, logits, "sr!", words(3)) == [max(scores, key=scores.get)]


def test_a_certain_valid_output_costs_nothing_under_an_ambiguous_grammar():
    nested = grammarc.compile(
        '%output chars\nContent -> (Text | Element)*\nText -> [^\\[\\]]+\nElement -> "[" Content "]"'
    )
    text = "aaaaaaaa[aaaaaa[aa]aaaa]aaaaaa"
    logits = 50.0 * torch.eye(3, dtype=torch.float64)[["a[]".index(it) for it in text]][None]
    assert SemanticLoss(nested, "a[]")(logits, [""]).item() == pytest.approx(0, abs=1e-9)
    assert any("ambiguous" in warning for warning in nested.warnings)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SemanticLoss("bio", TAGS), "grammarc.load"),
        (lambda: SemanticLoss(BIO, {"O": 0}), "order of their ids"),
        (lambda: SemanticLoss(BIO, TAGS, reduction="avg"), "mean, sum, none"),
        (lambda: SemanticLoss(BIO, TAGS)(noise(2, 5), words(2)), r"tensor \[B, T, V\]"),
        (lambda: SemanticLoss(BIO, TAGS)(noise(1, 2, 4), words(2)), "4 entries .* vocab has 5"),
        (lambda: SemanticLoss(BIO, TAGS)(noise(1, 2, 5)), "needs inputs"),
        (lambda: SemanticLoss(BIO, TAGS)(noise(1, 2, 5), "w w"), "list of texts"),
        (lambda: SemanticLoss(BIO, TAGS)(noise(1, 2, 5), words(2, 2)), "1 rows, but there are 2 inputs"),
        (lambda: SemanticLoss(BIO, TAGS)(noise(1, 2, 5), words(3), [3]), "only 2 positions"),
        (lambda: SemanticLoss(BIO, TAGS)(noise(1, 2, 5), words(2), 2), "each of the 1 rows"),
        (lambda: SemanticLoss(BIO, TAGS)(noise(1, 2, 5), words(2), torch.ones(1, 2)), "whole number"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(grammarc.InputError, match=message):
        call()
