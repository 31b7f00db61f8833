import itertools
import math

import pytest
import torch

from grammarc_runtime.energy.batches import Batch
from grammarc_runtime.energy.networks import Potentials
from grammarc_runtime.energy.search import descend, viterbi
from grammarc_runtime.energy.tagger import Parts
from tests.runtime.energy.toy import FORMS, batch_of, random_tagger

LENGTHS = [1, 4, 2, 3]
TEXTS = ["Ana", "we saw Bo Lind in New York", "in Zürich now"]


def random_potentials(seed, coupling=1.0):
    torch.manual_seed(seed)
    mask = torch.arange(4) < torch.tensor(LENGTHS)[:, None]
    return Potentials(torch.randn(4, 4, 3), coupling * torch.randn(3, 3), torch.randn(3), torch.randn(3), mask)


def energies(potentials, row):
    """The energy of every tag sequence, from the definition."""
    found = {}
    for path in itertools.product(range(3), repeat=LENGTHS[row]):
        terms = [potentials.start[path[0]], potentials.end[path[-1]]]
        terms += [potentials.unary[row, position, tag] for position, tag in enumerate(path)]
        terms += [potentials.transitions[pair] for pair in itertools.pairwise(path)]
        found[path] = -float(sum(terms))
    return found


@pytest.mark.parametrize("seed", range(5))
def test_relaxed_energy_is_the_expectation_over_all_sequences(seed):
    potentials = random_potentials(seed)
    labels = torch.randn(4, 4, 3).softmax(-1)
    for row, energy in enumerate(potentials.energy(labels)):
        expected = sum(
            value * math.prod(labels[row, position, tag].item() for position, tag in enumerate(path))
            for path, value in energies(potentials, row).items()
        )
        assert energy.item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("search", "coupling"), [(viterbi, 2.0), (lambda found: descend(found, 200), 0.0)])
@pytest.mark.parametrize("seed", range(8))
def test_search_finds_the_least_energy(search, coupling, seed):
    """Viterbi always does; descent does when the words are independent, where there is no local minimum."""
    potentials = random_potentials(seed, coupling)
    for row, path in enumerate(search(potentials).tolist()):
        table = energies(potentials, row)
        assert tuple(path[: LENGTHS[row]]) == min(table, key=table.get)


def test_viterbi_tags_have_the_least_energy_that_the_tagger_reports():
    tagger = random_tagger()
    for text in ["Ana", "saw Bo Lind", "in the Zürich Oslo"]:
        every = itertools.product(tagger.tags, repeat=len(text.split()))
        assert tagger.tag([text], "viterbi") == [list(min(every, key=lambda tags, text=text: tagger(text, tags)))]


def test_blstm_equals_torchs_bidirectional_lstm_on_packed_sequences():
    tagger = random_tagger()
    blstm, batch = tagger.module.blstm, batch_of(tagger, TEXTS)
    reference = torch.nn.LSTM(blstm.leftward.input_size, 5, batch_first=True, bidirectional=True)
    leftward = {f"{name}_reverse": weight for name, weight in blstm.leftward.state_dict().items()}
    reference.load_state_dict(blstm.rightward.state_dict() | leftward)
    packed = torch.nn.utils.rnn.pack_padded_sequence(blstm.reader(batch.words), batch.lengths, True, False)
    expected = torch.nn.utils.rnn.pad_packed_sequence(reference(packed)[0], batch_first=True)[0]
    torch.testing.assert_close(blstm(batch)[batch.mask], expected[batch.mask], atol=1e-4, rtol=0)


@pytest.mark.parametrize("form", FORMS)
def test_padding_changes_no_logits(form):
    tagger = random_tagger(form)
    clean = batch_of(tagger, TEXTS)
    batch = Batch(clean.words.masked_fill(~clean.mask[..., None], 5), clean.mask)
    together = tagger.module(batch)
    for row, text in enumerate(TEXTS):
        alone = tagger.module(batch_of(tagger, [text]))[0]
        torch.testing.assert_close(together[row, : len(alone)], alone, atol=1e-4, rtol=0)


@pytest.mark.parametrize("inference", ["network", "viterbi", "gradient"])
def test_padding_changes_no_tags(inference):
    tagger, texts = random_tagger(), [*TEXTS, ""]
    assert tagger.tag(texts, inference) == [tagger.tag([text], inference)[0] for text in texts]
    assert [len(tags) for tags in tagger.tag(texts, inference)] == [1, 7, 3, 0]


def test_the_stacked_f_starts_out_as_sure_as_a():
    tagger = random_tagger()
    networks = Parts(tagger.tags, tagger.parts.features, "stacked", 5).networks
    networks.test_time.head.bias.data[0] = 20
    a, f = networks(batch_of(tagger, ["in Oslo"]), tagger.one_hot([["O", "I-PER"]]))
    torch.testing.assert_close(f.softmax(-1), a.softmax(-1), atol=0.01, rtol=0)
