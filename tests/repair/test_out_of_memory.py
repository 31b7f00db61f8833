"""The engine raises where memory runs out, and goes on working."""

import subprocess
import sys

import pytest

PROGRAM = """
import resource, grammarc, psutil
limits = grammarc.Limits(work=10**12)
language = grammarc.compile('%output chars\\nS -> S S | "(" S ")" | "a"\\nrequire S & .{,400}', limits=limits).bind()
assert language.distance("(a") == 1
before = resource.getrlimit(resource.RLIMIT_AS)
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 30 * 2**20, before[1]))
try:
    language.distance(")a(" * 400)
except MemoryError:
    resource.setrlimit(resource.RLIMIT_AS, before)
    print("raised, and then", language.distance("(a"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux heeds a limit on address space")
def test_a_search_that_runs_out_of_memory_raises():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, timeout=120, check=False)
    assert done.stdout == "raised, and then 1\n", done.stderr
