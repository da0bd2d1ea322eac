from contextlib import nullcontext
from typing import NamedTuple

import dask
import pytest

from orangecontrib.cliff.large import cluster
from orangecontrib.cliff.large.command import main


class Outcome(NamedTuple):
    status: int
    out: str
    errors: list[str]


@pytest.fixture(autouse=True)
def in_one_thread():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run `orange-cliff` in an empty folder, without the seconds that workers take."""
    monkeypatch.setattr(cluster, "connect", lambda *_: nullcontext())
    monkeypatch.chdir(tmp_path)

    def run(line, name="reduce"):
        try:
            status = main([name, *line.split()])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return Outcome(status, out, [each for each in err.splitlines() if "% done" not in each])

    return run
