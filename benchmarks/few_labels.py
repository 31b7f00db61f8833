"""The few-labels example, on the encoder's vectors that the energy benchmarks keep: python -m benchmarks.few_labels"""

from benchmarks.energy.corpora import DATA, CachedEncoder
from examples.few_labels.run import main

if __name__ == "__main__":
    main([str(DATA / "ner")], lambda name: CachedEncoder("ner"))
