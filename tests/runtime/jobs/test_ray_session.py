import os

import pytest

from grammarc import InputError
from grammarc_runtime.jobs.ray_session import _private_node, ray_session

ray = pytest.importorskip("ray", reason="needs the ray extra")


def test_the_environment_comes_back_after_a_failure(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    monkeypatch.delenv("RAY_BACKEND_LOG_LEVEL", raising=False)
    before = dict(os.environ)
    with pytest.raises(InputError, match="HOST:PORT"), ray_session("nonsense", cpus=1):
        pass
    assert dict(os.environ) == before


def test_ray_comes_back_as_it_was():
    node, constants = ray._private.node.Node, ray._private.ray_constants
    before = node.start_api_server, constants.ENABLE_RAY_CLUSTER
    with _private_node():
        assert node.start_api_server is not before[0] and not constants.ENABLE_RAY_CLUSTER
    assert (node.start_api_server, constants.ENABLE_RAY_CLUSTER) == before


def test_a_ray_without_the_overridden_name_is_refused(monkeypatch):
    monkeypatch.delattr(ray._private.node.Node, "start_api_server")
    with pytest.raises(AttributeError, match="start_api_server"), _private_node():
        pass
