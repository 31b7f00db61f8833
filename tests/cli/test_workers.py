"""Real Ray instances, started on loopback."""

import contextlib
import ipaddress
import json
import os
import socket
import subprocess

import pytest

import grammarc
from grammarc_runtime.jobs import Cluster, Job
from grammarc_runtime.jobs.ray_session import ray_session
from tests.cli.harness import AZBZ_MODEL, COMMAND, azbz_data, cli

ray = pytest.importorskip("ray", reason="needs the ray extra")
psutil = pytest.importorskip("psutil")

RULES = [{"const": "aaa"}, {"type": "text"}, {"const": 7}]

# Each worker runs this file once, just before it loads its model. The first to meet the fatal input is killed.
SCORER = """
import os, pathlib, signal

folder = pathlib.Path({folder!r})
(folder / f"loaded-{{os.getpid()}}").open("a").write("x")

def g(input, output):
    if input == {fatal!r} and (folder / "armed").exists():
        (folder / "armed").unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return output.count("a" * 9)  # which the spec allows, so only nudging or a search can avoid it
"""


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))  # Ray keeps files there


def test_workers_give_the_results_of_one_process_though_one_is_killed(tmp_path):
    data = azbz_data(tmp_path / "data.jsonl", 40)
    with data.open("a") as file:
        file.write('{oops\n{"input": "az"}\n')
    fatal = data.read_text().splitlines()[25].split('"')[3]
    (tmp_path / "scorer.py").write_text(SCORER.format(folder=str(tmp_path), fatal=fatal))
    job = ["run", "azbz", str(data), "--model", str(AZBZ_MODEL), "--method", "nudge", "--max-steps", "5"]
    job += ["--max-length", "64", "--batch-size", "4", "--g", f"{tmp_path}/scorer.py:g"]
    alone = cli(*job)
    assert any(line.get("method") == "nudge" for line in alone.lines)
    (tmp_path / f"loaded-{os.getpid()}").unlink()

    (tmp_path / "armed").touch()
    done = subprocess.run([*COMMAND, *job, "--workers", "2"], capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stdout) == (alone.status, alone.out), done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / "armed").exists()
    loads = [path.read_text() for path in tmp_path.glob("loaded-*")]
    assert set(loads) == {"x"}
    assert 2 <= len(loads) < 11  # the killed worker and at least one other, for eleven chunks


def test_a_private_instance_stays_on_loopback_and_takes_jobs_by_address(tmp_path, monkeypatch):
    job = ["run", "azbz", str(azbz_data(tmp_path / "data.jsonl", 6)), "--model", str(AZBZ_MODEL), "--method", "repair"]
    with ray_session(None, cpus=1):
        address = ray.get_runtime_context().gcs_address
        done = subprocess.run([*COMMAND, *job, "--ray", address], capture_output=True, text=True, timeout=600)
        assert (done.returncode, done.stdout) == (0, cli(*job).out), done.stderr
        records = [{"messages": [{"role": "user", "content": "az"}], "rule": it} for it in RULES]
        (tmp_path / "own.json").write_text(json.dumps(records))
        own = ["run", "field:rule", tmp_path / "own.json", *job[3:]]
        shared = cli(*own, "--ray", address)
        assert shared.out == cli(*own).out
        assert [line.get("value", "failed") for line in shared.lines] == ["aaa", "failed", 7]
        assert "5 workers need a CPU each" in cli(*job, "--ray", address, "--workers", 5).err

        assert "dashboard" not in ray._private.worker._global_node.all_processes
        assert "gcs_server" in ray._private.worker._global_node.all_processes
        hosts = set()
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.NoSuchProcess):
                hosts |= {end.ip for link in process.net_connections() for end in (link.laddr, link.raddr) if end}
        assert hosts
        assert all(ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts), hosts

        # Ray checks a job's arguments as the dataset is laid out, which needs no real GPU.
        monkeypatch.setattr(ray, "cluster_resources", lambda: {"CPU": 1, "GPU": 1})
        on_gpus = Job(constraint=grammarc.load("azbz"), model=str(AZBZ_MODEL), options={}, device="cuda")
        dataset = Cluster(on_gpus, None, None)._dataset(tmp_path / "chunks", [{"start": 0, "size": 1}])
        assert "MapBatches" in dataset._logical_plan.dag.name


def test_an_address_without_a_cluster_fails_at_once(tmp_path):
    job = ["run", "azbz", azbz_data(tmp_path / "data.jsonl", 1), "--model", AZBZ_MODEL]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        status, _, err = cli(*job, "--ray", f"127.0.0.1:{closed.getsockname()[1]}")
    assert (status, err.count("\n")) == (2, 1)
    assert "no Ray cluster at" in err
    assert "HOST:PORT" in cli(*job, "--ray", "nonsense").err
