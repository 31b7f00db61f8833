import os
import resource
import shutil
import signal
import subprocess
import time

import pytest
import safetensors.torch

from grammarc.cli.records.result_file import ResultFile
from tests.cli.harness import AZBZ_MODEL, COMMAND, azbz_data, cli, results_in


@pytest.fixture
def job(tmp_path, monkeypatch):
    """The arguments of a run, in a folder that holds its spec, model and data."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(AZBZ_MODEL, "model")
    (tmp_path / "s.cfg").write_text('%input chars\n%output chars\nparam n = 0\nrequire ("aaa" | "zb"){n,}')
    with azbz_data(tmp_path / "data.jsonl", 9).open("a") as data:
        data.write('{oops\n{"input": "az"}\n')
    return [
        "run",
        "s.cfg",
        "data.jsonl",
        "--model",
        "model",
        "--method",
        "repair",
        "--batch-size",
        "4",
        "-o",
        "out.jsonl",
    ]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.jsonl"


def test_a_file_cut_anywhere_resumes_to_the_same_bytes(job, out):
    first = cli(*job)
    whole = out.read_bytes()
    ends = [place + 1 for place, byte in enumerate(whole) if byte == ord("\n")]
    for cut in (0, 5, ends[0] - 1, ends[3], ends[5] + 40, ends[9], len(whole)):
        out.write_bytes(whole[:cut])
        again = cli(*job, "--resume")
        assert out.read_bytes() == whole, cut
        assert again.status == first.status == 1
        assert again.err.splitlines()[-4:] == first.err.splitlines()[-4:]


def test_a_trial_with_limit_can_be_finished(job, out):
    cli(*job, "--limit", 2, "--resume")
    assert "resuming after 2 results" in cli(*job, "--resume").err
    assert [line["index"] for line in results_in(out)] == list(range(11))


def change_weights(folder):
    weights = safetensors.torch.load_file(folder / "model/model.safetensors")
    safetensors.torch.save_file({k: v + 0.001 for k, v in weights.items()}, folder / "model/new")
    (folder / "model/new").replace(folder / "model/model.safetensors")


def edit(name, old, new):
    return lambda folder: (folder / name).write_text((folder / name).read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (edit("s.cfg", "zb", "bz"), "another spec"),
        (change_weights, "another model"),
        (edit("data.jsonl", "oops", "oh"), "other data"),
        (["--beams", 2], "--beams was 1 and is now 2"),
        (["--param", "n=1"], "--param n was unset"),
        (["--field", "input=target"], "--field input"),
        (["--limit", 2], "more results"),
        (edit("out.jsonl", '"index": 1', '"index": 0'), "moved or removed"),
        (edit("out.jsonl", '"trace"', '"x"'), "line 1 is not a result that grammarc wrote ('trace' is a required"),
        (edit("out.jsonl", '"format": 1', '"format": 2'), "upgrade grammarc"),
        (lambda folder: (folder / "out.jsonl").write_text("my notes"), "wrote (not valid JSON"),
    ],
)
def test_resuming_another_job_is_refused(job, out, tmp_path, change, cause):
    cli(*job, "--limit", 3)
    if callable(change):
        change(tmp_path)
    before = out.read_bytes()
    status, _, err = cli(*job, "--resume", *([] if callable(change) else change))
    assert (status, out.read_bytes()) == (2, before)
    assert cause in err


def test_piped_data_is_compared_record_by_record(job):
    job[2] = "-"
    cli(*job, stdin="az\nbz\n")
    assert "standard input:2 differs" in cli(*job, "--resume", stdin="az\naz\nbz\n").err
    assert cli(*job, "--resume", stdin="az\nbz\nbz\n").status == 0


def test_results_are_replaced_only_by_force_and_only_by_a_run_that_starts(job, out):
    out.write_text("precious\n")
    assert "--force" in cli(*job).err
    assert cli(*job, "--force", "--model", "./missing").status == 2
    assert out.read_text() == "precious\n"
    assert "the data itself" in cli(*job, "--force", "-o", "./data.jsonl").err
    cli(*job, "--force")
    assert len(results_in(out)) == 11


def test_two_runs_cannot_share_a_file(job, out):
    other = ResultFile(out, resume=True, force=False)
    assert "another run is writing" in cli(*job, "--resume").err
    out.with_name("link.jsonl").symlink_to(out)
    other.replace({})
    assert "another run is writing" in cli(*job[:-1], "link.jsonl", "--resume").err
    other.close()
    assert cli(*job, "--limit", 1).status == 0
    assert not list(out.parent.glob(".*"))


def test_a_real_job_survives_a_full_disk_then_ctrl_c_then_kill(job, out, tmp_path):
    azbz_data(tmp_path / "data.jsonl", 160)
    cli(*job[:-1], "unbroken.jsonl")
    command = [*COMMAND, *job, "--resume"]

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    without_bytecode = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # Python would leave such files cut short
    full = subprocess.run(command, capture_output=True, text=True, preexec_fn=little_room, env=without_bytecode)
    assert full.returncode == 2
    assert "cannot write out.jsonl" in full.stderr
    assert f"holds {len(results_in(out))} results" in full.stderr

    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        size = out.stat().st_size
        process = subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        )
        while out.stat().st_size <= size and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == status

    assert cli(*job, "--resume").status == 0
    assert out.read_bytes() == (tmp_path / "unbroken.jsonl").read_bytes()
