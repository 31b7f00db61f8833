"""A process that forks while another of its threads is at work."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import os, signal, threading
import grammarc

shared = grammarc.load("json").bind()

def work(number):
    assert shared.prefix().extend(f'{{"a{number}": [[{number}')
    assert grammarc.from_regex(f"a{{{number % 50 + 1}}}").bind().prefix().extend("a")

def keep_working():
    for number in range(10**9):
        work(number)

work(0)
threading.Thread(target=keep_working, daemon=True).start()
for number in range(60):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        work(number)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
os._exit(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_the_child_finds_no_lock_held():
    assert subprocess.run([sys.executable, "-c", PROGRAM], timeout=600).returncode == 0
