import contextlib
import pickle

import grammarc
from grammarc.repair import running, sweep
from tests.recovery.test_grammars import LANGUAGES


def test_every_task_has_the_same_types(monkeypatch):
    """Sweeps after a thread's first skip Numba's check of their arguments. Here all have it."""
    monkeypatch.setattr(running._scratch, "sweep", sweep.sweep)
    for language in LANGUAGES.values():
        for copy in (language, pickle.loads(pickle.dumps(language))):
            damaged = f"é {copy.sample()[0][:-1]} ("
            copy.repairs(damaged)
            with contextlib.suppress(grammarc.RecoveryError):
                copy.recover(damaged)
    assert len(sweep.sweep.overloads) == 1
