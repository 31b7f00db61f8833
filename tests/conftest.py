import os
from pathlib import Path

import pytest
from cachetools import LRUCache
from hypothesis import HealthCheck, settings

from grammarc import memory

SHARED = Path(os.environ.get("GRAMMARC_SHARED", Path(__file__).parents[2] / "shared"))

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Finds a public data set or grammar that the repository does not ship, or skips the test."""

    def find(name):
        if not (SHARED / name).exists():
            pytest.skip(f"{name} is not in {SHARED} (set GRAMMARC_SHARED)")
        return SHARED / name

    return find


@pytest.fixture
def memory_of(monkeypatch):
    """A function that gives the languages an empty memory of so many bytes, and returns it."""

    def limit(size):
        monkeypatch.setattr(memory, "_entries", LRUCache(size, memory._entries.getsizeof))
        return memory._entries

    return limit
