from collections import Counter

from tests.fuzz.fuzzer import make_case, run_case


def test_a_short_run_finds_no_fault_and_gets_through_in_every_format(tmp_path):
    stages = Counter((make_case(seed)[1], run_case(seed, tmp_path)) for seed in range(400))
    for suffix in (".cfg", ".gbnf", ".lark", ".json", ".re"):
        assert stages[suffix, "repaired"] >= 10
        assert stages[suffix, "refused"] >= 5
