"""Other engines, each as a function from a grammar to a test of whole texts."""

import functools

import lark
import pytest

xgrammar = pytest.importorskip("xgrammar")
llguidance = pytest.importorskip("llguidance")


class _Bytes:
    """A tokenizer with one token for each byte, as llguidance wraps one."""

    eos_token_id, bos_token_id, special_token_ids = 256, None, (256,)
    tokens = (*(bytes([byte]) for byte in range(256)), b"<end>")

    def __call__(self, text):
        return list(text if isinstance(text, bytes) else text.encode())


@functools.cache
def _byte_tokenizer():
    return llguidance.LLTokenizer(llguidance.TokenizerWrapper(_Bytes()))


def by_xgrammar(language, **options):
    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo([]), max_threads=1, cache_enabled=False)
    compiled = compiler.compile_grammar(language.export("gbnf", **options))

    def accepts(text):
        matcher = xgrammar.GrammarMatcher(compiled, terminate_without_stop_token=True)
        return matcher.accept_string(text.encode()) and matcher.is_terminated()

    return accepts


def by_llguidance(language, **options):
    start = llguidance.LLMatcher(_byte_tokenizer(), language.export("lark", **options), log_level=0)
    assert not start.is_error(), start.get_error()

    def accepts(text):
        matcher, tokens = start.deep_copy(), list(text.encode())
        return matcher.try_consume_tokens(tokens) == len(tokens) and matcher.is_accepting()

    return accepts


def by_lark(language, **options):
    parser = lark.Lark(language.export("lark", **options), ambiguity="forest")

    def accepts(text):
        try:
            parser.parse(text)
        except lark.UnexpectedInput:
            return False
        return True

    return accepts


ENGINES = {"XGrammar": by_xgrammar, "llguidance": by_llguidance}
