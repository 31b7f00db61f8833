import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
