"""Tokenizers, adapters and limits that differ from the usual."""

import copy
import json

import peft
import pytest
import sentencepiece
import torch
import transformers as hf

import grammarc
import grammarc_runtime as rt
from tests.runtime.backends.families import INPUTS, MAX_LENGTH, SPEC, SYMBOLS, generated, letters, tiny


def teach(net, words, source, tokens):
    """Trains `net` until it answers `source` with `tokens`."""
    prompt, labels = words(source, return_tensors="pt")["input_ids"], torch.tensor([tokens])
    optimiser = torch.optim.Adam(net.parameters(), 0.02)
    for _ in range(200):
        output = net(input_ids=prompt, labels=labels)
        if output.loss < 0.05:
            return net
        optimiser.zero_grad()
        output.loss.backward()
        optimiser.step()
    raise AssertionError("the model did not learn its one answer")


def outputs(model, pattern, methods=("none", "mask"), text="a"):
    spec = grammarc.from_regex(pattern)
    return [rt.enforce(model, spec, [text], method, max_length=12)[0].output for method in methods]


def test_byte_tokens_make_whole_characters():
    words, text = hf.ByT5Tokenizer(), "é€\xad"
    net = tiny("t5", vocab_size=len(words), eos_token_id=1, pad_token_id=0)
    net.generation_config.update(eos_token_id=1, pad_token_id=0)
    model = rt.from_transformers(teach(net, words, "a", words.encode(text)), words)
    assert outputs(model, ".*", ["none"]) == [text]
    assert outputs(model, "é€ü", ["mask"]) == ["é€ü"]


def test_a_forced_language_token_is_read_and_not_written():
    words = copy.deepcopy(letters())
    words.add_tokens(["deu_Latn"])
    net = tiny("m2m_100", vocab_size=len(words))
    net.generation_config.forced_bos_token_id = code = words.convert_tokens_to_ids("deu_Latn")
    model = rt.from_transformers(net, words)
    expected = [generated(net, words, text, MAX_LENGTH + 1).replace("deu_Latn", "") for text in INPUTS]
    assert rt.check_conformance(model, SPEC, INPUTS, expected=expected, max_length=MAX_LENGTH) == []
    mask = rt.MaskProcessor(model, SPEC, ["a"], max_length=5)
    tokens = net.generate(words("a", return_tensors="pt")["input_ids"], logits_processor=[mask], max_new_tokens=5)[0]
    assert tokens[1] == code and words.decode(tokens[2:], skip_special_tokens=True) in ("yes", "no")


def marian_side(folder, name, text):
    """A SentencePiece model and a vocabulary, for one of Marian's two sides."""
    options = {"vocab_size": 40, "hard_vocab_limit": False, "minloglevel": 2, "num_threads": 1}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([text] * 20), model_prefix=folder / name, model_type="bpe", **options
    )
    pieces = [line.split("\t")[0] for line in (folder / f"{name}.vocab").read_text().splitlines()[3:]]
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *pieces]
    (folder / f"{name}.json").write_text(json.dumps({token: number for number, token in enumerate(tokens)}))
    return str(folder / f"{name}.model"), str(folder / f"{name}.json")


@pytest.mark.filterwarnings("ignore:Recommended")
def test_marian_writes_with_the_target_side(tmp_path):
    source, target = marian_side(tmp_path, "source", "a cat"), marian_side(tmp_path, "target", "да нет это кошка")
    words = hf.MarianTokenizer(source[0], target[0], source[1], target[1], separate_vocabs=True)
    sizes = {"vocab_size": len(words), "decoder_vocab_size": len(words.target_encoder)}
    net = tiny("marian", tie_word_embeddings=False, share_encoder_decoder_embeddings=False, **sizes)
    tokens = words(text_target="это кошка")["input_ids"]
    model = rt.from_transformers(teach(net, words, "a cat", tokens), words)
    assert outputs(model, "да|нет|это кошка", text="a cat") == ["это кошка"] * 2
    assert outputs(model, "нет", ["mask", "nudge"], text="a cat") == ["нет"] * 2
    assert model.vocabulary("chars").encode("это кошка") == tokens[:-1]


def test_a_prompt_that_has_bos_gets_no_second():
    words = copy.deepcopy(letters())
    words.add_bos_token = True
    model = rt.from_transformers(tiny("llama"), words, chat=False)
    assert model.encode("<s>a", "chars") == model.encode("a", "chars") == [0, SYMBOLS.index("a")]


def tagging_model():
    words = copy.deepcopy(letters())
    words.add_special_tokens({"extra_special_tokens": ["<|name|>", "<other>"]})
    net = teach(tiny("t5", vocab_size=len(words)), words, "a", words.encode("<other><|name|>bo</s>"))
    return net, words


def test_generate_may_write_a_special_token_that_the_spec_names():
    net, words = tagging_model()
    mask = rt.MaskProcessor(rt.from_transformers(net, words), grammarc.from_regex(r"<\|name\|>bo"), ["a"], 4)
    tokens = net.generate(words("a", return_tensors="pt")["input_ids"], logits_processor=[mask], max_new_tokens=4)
    assert words.decode(tokens[0]) == "<s><|name|>bo</s>"


ADAPTERS = {
    "lora": lambda task: peft.LoraConfig(task_type=task, r=2, init_lora_weights=False),
    "prompt": lambda task: peft.PromptTuningConfig(task_type=task, num_virtual_tokens=3),
    "prefix": lambda task: peft.PrefixTuningConfig(task_type=task, num_virtual_tokens=3),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ADAPTERS)
@pytest.mark.parametrize(("family", "task"), [("llama", "CAUSAL_LM"), ("t5", "SEQ_2_SEQ_LM")])
def test_a_peft_folder_decodes_as_peft_does(tmp_path, family, task, kind):
    net, words = tiny(family), letters()
    net.save_pretrained(tmp_path / "base")
    words.save_pretrained(tmp_path / "base")
    unadapted = [generated(net, words, text) for text in INPUTS]
    net.name_or_path = str(tmp_path / "base")
    with torch.random.fork_rng():
        torch.manual_seed(0)
        adapted = peft.get_peft_model(net, ADAPTERS[kind](task)).eval()
        for weight in adapted.parameters():
            if weight.requires_grad:
                weight.data.normal_()
    adapted.save_pretrained(tmp_path / "adapter")
    expected = [generated(adapted, words, text) for text in INPUTS]
    assert expected != unadapted
    model = rt.from_pretrained(tmp_path / "adapter")
    assert rt.check_conformance(model, SPEC, INPUTS, expected=expected, max_length=MAX_LENGTH) == []


def test_an_adapter_that_is_a_pickle_is_refused(tmp_path):
    peft.get_peft_model(tiny("llama"), ADAPTERS["lora"]("CAUSAL_LM")).save_pretrained(
        tmp_path, safe_serialization=False
    )
    with pytest.raises(grammarc.InputError, match=r"no adapter_model\.safetensors"):
        rt.from_pretrained(tmp_path)


@pytest.mark.parametrize(("family", "limit"), [("t5", "8,192"), ("bloom", "8,192"), ("led", "64"), ("mpt", "64")])
def test_a_prompt_far_past_the_context_fails_alone_and_names_the_limit(family, limit):
    model = rt.from_transformers(tiny(family), letters())
    refused, served = rt.enforce(model, SPEC, ["a " * 100_000, "a"], "mask", errors="return", max_length=4)
    assert "200,000 tokens" in str(refused) and limit in str(refused)
    assert served.valid


def test_a_model_that_looks_ahead_is_refused():
    with pytest.raises(grammarc.InputError, match="does not write from left to right"):
        rt.from_transformers(tiny("roberta", is_decoder=False), letters())


@pytest.mark.parametrize(("family", "kind"), [("mamba", "TokenByToken"), ("qwen3_next", "DecoderOnly")])
def test_a_dropped_state_is_noticed_in_half_precision(family, kind):
    net = hf.AutoModelForCausalLM.from_config(
        tiny(family).config, dtype=torch.bfloat16
    )  # where its state counts little
    assert type(rt.from_transformers(net, letters())).__name__ == kind
