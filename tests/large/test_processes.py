"""The command with real workers. They take seconds to start, so a test asks much of them."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import dask
import pandas as pd
import psutil
import pytest

from orangecontrib.cliff.large import cluster, reduce
from orangecontrib.cliff.large.command import main

from .frames import mixed, split

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It signals groups of processes")

FRAME = mixed(1500)
OPTIONS = ["--target", "label", "--count", "40", "--sample-size", "500", "--block-size", "10kB"]
PATIENCE = 60


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("in.csv", index=False)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_workers_give_the_result_of_one_thread(capfd):
    reduce(split(FRAME, 1), "label", count=40, sample_size=500).save("expected.tab")
    expected = Path("expected.tab").read_bytes()
    # The command joins the very cluster that it would start for itself.
    with dask.config.set(scheduler=None), cluster.connect(2, 600_000_000, None) as client:
        workers = list(map(psutil.Process, client.run(os.getpid).values()))
        assert_only_loopback([psutil.Process(), *workers])
        joining = ["--scheduler", client.scheduler.address]

        assert main(["reduce", "in.csv", "-o", "out.tab", *OPTIONS, *joining]) == 0
        assert Path("out.tab").read_bytes() == expected
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert [count > 0 for count in done.values()] == [True, True]
        assert not any(client.run(lambda: "sklearn" in sys.modules).values())

        assert main(["learn", "in.csv", "-o", "m.pkcls", *OPTIONS, "--count", "3", *joining]) == 0
        predict = ["predict", "m.pkcls", "in.csv", "-o", "out.csv", *OPTIONS[-2:], *joining]
        assert main(predict) == 0
        assert pd.read_csv("out.csv")["noise"].equals(FRAME["noise"])
        assert not any(client.run(lambda: "Orange" in sys.modules).values())
        assert all(line.endswith("% done") for line in capfd.readouterr().err.splitlines())

        assert_workers_of_another_user_are_refused(client, predict, capfd)
        assert reduced_while_killing(workers[0]) == expected
    assert all(map(has_ended, workers))


def assert_only_loopback(processes):
    sockets = [socket for each in processes for socket in each.net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def assert_workers_of_another_user_are_refused(client, predict, capfd):
    # Only root can become another user. Others can at least write what nobody can read.
    change, other = (os.seteuid, 65534) if os.geteuid() == 0 else (os.umask, 0o777)
    before = sorted(os.listdir())
    client.run(change, other)
    assert main(predict) == 1
    client.run(change, 0)
    assert "as the same user" in capfd.readouterr().err.splitlines()[-1]
    assert sorted(os.listdir()) == before


def reduced_while_killing(worker):
    def kill_in_the_last_pass(share):
        if share > 0.65 and not has_ended(worker):
            worker.kill()

    options = {"count": 40, "sample_size": 500, "progress_callback": kill_in_the_last_pass}
    reduce(split(FRAME, 20), "label", **options).save("again.tab")
    assert has_ended(worker)
    return Path("again.tab").read_bytes()


def test_ctrl_c_leaves_no_worker_and_no_file():
    Path("scratch").mkdir()
    command = [sys.executable, "-m", "orangecontrib.cliff.large", "reduce", "in.csv", *OPTIONS]
    command += ["-o", "out.tab", "--workers", "1", "--memory-limit", "600MB", "--block-size", "4kB"]
    folders = {"PYTHONPATH": str(Path(__file__).parents[2]), "TMPDIR": os.path.abspath("scratch")}
    options = {"env": os.environ | folders, "start_new_session": True, "stderr": subprocess.PIPE}
    with psutil.Popen(command, **options) as process:
        try:
            assert process.stderr.readline() == b"20 % done\n"
            children = process.children(recursive=True)
            assert children
            # A terminal sends the signal to the whole group.
            os.killpg(process.pid, signal.SIGINT)
            _, log = process.communicate(timeout=PATIENCE)
            wait_until(lambda: all(map(has_ended, children)))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 130
    assert log.endswith(b"orange-cliff: Interrupted.\n")
    assert b"Dask Worker" not in log
    assert sorted(os.listdir()) == ["in.csv", "scratch"]
    assert not list(Path("scratch").glob("orange-cliff-*"))
