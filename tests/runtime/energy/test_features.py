import pytest
import torch

from grammarc import InputError
from grammarc_runtime import energy
from tests.runtime.energy.toy import CPU, sentences

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.mark.parametrize(
    "text",
    [
        "the 1 2\nOslo 3 -4\n",
        "2 2\nthe 1 2 \nOslo 3 -4 \n",
        "the\t1\t2\r\n\r\nOslo\t3.0\t-4e0",
        "the 1 2\n. . . 2 -1\n\u00a0 2 -1\nOslo 3 -4\nthe 2 -1\n7 2 -1\n",
    ],
)
def test_word_vector_formats(text):
    features = energy.VectorFeatures.parse(text.split("\n"))
    assert features.vectors([["The", "Oslo", "unheard"]])[0].tolist() == [[1, 2], [3, -4], [2, -1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "v.txt holds no word vectors"),
        ("the\nof\n", "v.txt:1: expected a word and its finite numbers"),
        ("the 1 2\nof 1\n", "v.txt:2: expected a word and 2 finite"),
        ("the 1 2\nof 1 2 3\n", "v.txt:2: expected a word and 2 finite"),
        ("the 1 2\nof 1 nan\n", "v.txt:2"),
        ("the 1 2\nof 1 1e99\n", "v.txt:2"),
        ("the 1,5 2,5\n", "v.txt:1"),
        ("3 2\nthe 1 2\n", "announces 3 words but holds 1"),
    ],
)
def test_bad_word_vectors(text, message):
    with pytest.raises(InputError, match=message):
        energy.VectorFeatures.parse(text.split("\n"), "v.txt")


def test_vectors_for_other_words_are_refused():
    with pytest.raises(InputError, match="none of the training words has a vector"):
        energy.train(sentences(4), sentences(2), features=energy.VectorFeatures(["xyz"], torch.ones(1, 3)))


@pytest.fixture(scope="module")
def encoder():
    pytest.importorskip("transformers")
    features = energy.EncoderFeatures(ENCODER)
    try:
        features.open(CPU)
    except InputError as error:
        pytest.skip(str(error))
    return features


def test_encoder_averages_layers_and_subwords(encoder):
    tokenizer, model = encoder._encoder.tokenizer, encoder._encoder.model
    assert tokenizer.tokenize("we unfollowed it") == ["we", "un", "##fo", "##llo", "##wed", "it"]
    states = torch.cat(model(**tokenizer("we unfollowed it", return_tensors="pt"), output_hidden_states=True)[2]).mean(
        0
    )
    found = encoder.vectors([["a"] * 20, ["we", "unfollowed", "it"], []])
    torch.testing.assert_close(found[1], torch.stack([states[1], states[2:6].mean(0), states[6]]), atol=1e-4, rtol=0)
    assert found[2].shape == (0, 384)


def test_encoder_gives_every_word_a_vector(encoder):
    long, odd = encoder.vectors([["word"] * 600, ["\u200b", "[SEP]", "\ud800"]])
    assert long.shape == (600, 384) and long.any(1).all()
    assert odd.any(1).tolist() == [False, True, True]


def test_saved_tagger_names_its_encoder_and_leaves_out_its_weights(encoder, tmp_path):
    settings = energy.Settings(epochs=1, units=4)
    tagger = energy.train(sentences(8), sentences(2), settings, features=energy.EncoderFeatures(ENCODER))
    tagger.save(tmp_path)
    assert (tmp_path / "model.safetensors").stat().st_size < 1_000_000
    assert energy.load(tmp_path)("saw Ana", "O B-PER") == tagger("saw Ana", "O B-PER")


def test_folder_without_an_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match="the encoder"):
        energy.EncoderFeatures(tmp_path).open(CPU)
