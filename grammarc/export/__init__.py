"""One example's language as a plain context-free grammar, written for another engine."""
