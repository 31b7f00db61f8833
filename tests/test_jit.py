import os
import subprocess
import sys

HELPER = "from grammarc.jit import step\nSCALE = {scale}\n@step\ndef shifted(x):\n    return x + {shift}\n"
KERNEL = """
from grammarc.jit import kernel
from helper import SCALE, shifted
@kernel
def run(x):
    return SCALE * shifted(x)
print(run(1), sum(run.stats.cache_hits.values()))
"""


def test_a_kernel_is_compiled_again_when_another_file_that_it_uses_changes(tmp_path):
    def run(scale, shift):
        (tmp_path / "helper.py").write_text(HELPER.format(scale=scale, shift=shift))
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.check_output([sys.executable, tmp_path / "main.py"], env=environment, text=True).split()

    (tmp_path / "main.py").write_text(KERNEL)
    assert run(1, 1) == ["2", "0"]
    assert run(1, 1) == ["2", "1"]
    assert run(1, 5) == ["6", "0"]
    assert run(2, 5) == ["12", "0"]
