"""Joins a Ray cluster, or starts a private one that talks to nothing but loopback."""

from __future__ import annotations

import logging
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from grammarc import InputError

_OBJECT_STORE_BYTES = 256 * 2**20  # only records and results pass through it
_CONNECT_SECONDS = 10  # ample for a cluster's own network
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def ray_session(address: str | None, cpus: int) -> Iterator[None]:
    """A program that has already called `ray.init` keeps its session."""
    with _environment({"RAY_BACKEND_LOG_LEVEL": "fatal", **os.environ, "RAY_USAGE_STATS_ENABLED": "0"}):
        import ray

        if ray.is_initialized():
            yield
            return
        try:
            if address is None:
                _start(cpus)
            else:
                _join(address)
            yield
        finally:
            ray.shutdown()


def _start(cpus: int) -> None:
    import ray
    from ray._private import ray_constants

    # In cluster mode, Ray listens on the address that has a route to the internet.
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"
    os.environ.setdefault("RAY_worker_niceness", "0")  # the job keeps the priority that it was started with
    with _private_node():
        ray.init(
            address="local",
            num_cpus=cpus,
            resources={"TPU": 0},  # else Ray asks a metadata address about any device that looks like one
            object_store_memory=_OBJECT_STORE_BYTES,
            include_dashboard=False,
            **_QUIET,
        )


@contextmanager
def _private_node() -> Iterator[None]:
    """Overrides the two things that Ray's settings cannot reach.

    Its API server asks cloud metadata addresses where it runs, even with the dashboard and usage statistics off, and no
    option leaves that server out. And this process read the variable for cluster mode when it first imported Ray.
    Both names are read before they are set, so a Ray that has moved either is not started at all.
    """
    from ray._private import node, ray_constants

    saved = node.Node.start_api_server, ray_constants.ENABLE_RAY_CLUSTER
    node.Node.start_api_server = lambda *arguments, **options: None  # type: ignore[method-assign]
    ray_constants.ENABLE_RAY_CLUSTER = False
    try:
        yield
    finally:
        node.Node.start_api_server, ray_constants.ENABLE_RAY_CLUSTER = saved  # type: ignore[method-assign]


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Set `variables`, which Ray's processes inherit. Afterwards, undo every change to the environment."""
    saved = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - saved.keys():
            del os.environ[name]
        os.environ.update(saved)


def _join(address: str) -> None:
    import ray

    if "://" in address:
        raise InputError("Ray Data does not run through a Ray client; run on a node of the cluster, with --ray auto")
    try:
        if address != "auto":  # Ray itself would retry for many minutes
            host, _, port = address.rpartition(":")
            if not host or not port.isdecimal() or int(port) > 65535:
                raise InputError(f"--ray takes HOST:PORT or auto, not {address!r}")
            socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
        ray.init(address=address, **_QUIET)
    except OSError as error:
        raise InputError(f"no Ray cluster at {address}: {error.strerror or str(error).partition('. ')[0]}") from None
