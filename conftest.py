"""Keeps tests offscreen, off the user's settings, and repeatable."""

import os
import sys
import tempfile

import pytest

_HOME = tempfile.TemporaryDirectory()
os.environ["QT_QPA_PLATFORM"] = "offscreen"
for _kind in ("CONFIG", "DATA", "CACHE"):
    os.environ[f"XDG_{_kind}_HOME"] = _HOME.name


def pytest_configure():
    from hypothesis import settings
    from Orange.data import Table

    settings.register_profile(
        "seeded", derandomize=True, database=None, deadline=None, max_examples=60
    )
    settings.load_profile("seeded")
    # Any write to an input then raises.
    Table.LOCKING = True


@pytest.fixture(autouse=True)
def no_errors_in_slots(monkeypatch):
    """Fail the test on an exception in a Qt slot, which would otherwise abort the process."""
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda *error: errors.append(error[1]))
    yield
    if errors:
        raise errors[0]
