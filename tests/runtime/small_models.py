"""Real networks that are small enough to reason about, and the pretrained ones that the tests share."""

import functools
import math
from pathlib import Path

import torch
from torch import nn

import grammarc
import grammarc_runtime as rt
from grammarc_runtime.example import Example
from grammarc_runtime.request import RequestReader

SPECIALS = ["<pad>", "<s>", "</s>"]
AZBZ_MODEL = Path(__file__).parents[2] / "examples" / "azbz" / "model"
LIST = 'L -> "[" V ("," V)* "]"\nV -> [0-9] | L'


def chars(rules):
    return grammarc.compile(f"%input chars\n%output chars\n{rules}")


def example_of(text, max_length):
    """An example that any output satisfies."""
    return Example(RequestReader(chars("require .*"), "input", None, max_length).read(text))


class Table(nn.Module):
    """Gives each of some strings its probability. The weights are one row of logits for each of their prefixes."""

    def __init__(self, probabilities, symbols, floor=1e-6):
        super().__init__()
        sequences = {(1, *map(symbols.index, text), 2): p for text, p in probabilities.items()}
        self.rows = {}
        for sequence in sequences:
            for end in range(1, len(sequence)):
                self.rows.setdefault(sequence[:end], len(self.rows) + 1)
        mass = torch.zeros(len(self.rows) + 1, len(symbols))
        mass[0, 2:] = 1
        for sequence, p in sequences.items():
            for end in range(1, len(sequence)):
                mass[self.rows[sequence[:end]], sequence[end]] += p
        self.table = nn.Parameter((mass / mass.sum(1, keepdim=True)).clamp(min=floor).log())

    def forward(self, source, prefix):
        rows = [[self.rows.get(tuple(row[: end + 1]), 0) for end in range(len(row))] for row in prefix.tolist()]
        return self.table[torch.tensor(rows)]


def table(probabilities, extra="", floor=1e-6):
    symbols = SPECIALS + sorted(set("".join(probabilities) + extra))
    return rt.from_module(Table(probabilities, symbols, floor), ["<pad>", "x"], symbols, unk="x")


class Gru(nn.Module):
    def __init__(self, size, width=12):
        super().__init__()
        self.embedding = nn.Embedding(size, width)
        self.encoder = nn.GRU(width, width, batch_first=True)
        self.decoder = nn.GRU(width, width, batch_first=True)
        self.dropout = nn.Dropout(0.5)
        self.head = nn.Linear(width, size)

    def forward(self, source, prefix):
        states = self.encoder(self.embedding(source))[0]
        last = states[torch.arange(len(source)), ((source != 0).sum(1) - 1).clamp(min=0)]
        return 4 * self.head(self.dropout(self.decoder(self.embedding(prefix), last[None])[0]))


def gru(symbols, seed=0):
    symbols = [*SPECIALS, *symbols]
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        return rt.from_module(Gru(len(symbols)), symbols, symbols)


def log_probability(model, source, output):
    """log Ψ by one plain call of a `from_module` network."""
    vocabulary = model.vocabulary("chars")
    tokens = [*vocabulary.encode(output), 2]
    model.module.eval()
    with torch.no_grad():
        scores = model.logits([model.encode(source, "chars")], torch.tensor([[1, *tokens[:-1]]]))[0].log_softmax(-1)
    return math.fsum(scores[position, token].item() for position, token in enumerate(tokens))


@functools.cache
def pretrained(name):
    return rt.from_pretrained(name)


@functools.cache
def tokenizer(name):
    import transformers

    return transformers.AutoTokenizer.from_pretrained(name)


def tiny_transformer(kind):
    """A randomly initialised Hugging Face model, with a real tokenizer."""
    import transformers as hf

    words = tokenizer("google/flan-t5-small" if kind == "t5" else "distilbert/distilgpt2")
    size, end = len(words), words.eos_token_id
    with torch.random.fork_rng():
        torch.manual_seed(0)
        if kind == "t5":
            config = hf.T5Config(
                vocab_size=size, d_model=16, d_kv=8, d_ff=32, num_layers=2, num_heads=2, decoder_start_token_id=0
            )
            return hf.T5ForConditionalGeneration(config).eval(), words
        shared = {"vocab_size": size, "bos_token_id": end, "eos_token_id": end, "pad_token_id": end}
        if kind == "gpt2":
            config = hf.GPT2Config(n_embd=16, n_layer=2, n_head=2, n_positions=24, initializer_range=0.5, **shared)
            return hf.GPT2LMHeadModel(config).eval(), words
        if kind == "bart":
            halves = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in _BART.items()}
            config = hf.BartConfig(
                d_model=16, init_std=0.5, decoder_start_token_id=end, forced_eos_token_id=None, **halves, **shared
            )
            return hf.BartForConditionalGeneration(config).eval(), words
        config = hf.MistralConfig(
            hidden_size=16,
            intermediate_size=32,
            num_hidden_layers=2,
            num_attention_heads=2,
            num_key_value_heads=1,
            sliding_window=6,
            initializer_range=0.5,
            **shared,
        )
        return hf.MistralForCausalLM(config).eval(), words


_BART = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
