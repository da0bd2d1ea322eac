"""The command with real workers: its own, and those of a cluster that the test starts."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import dask
import pandas as pd
import psutil
import pytest
from distributed import Client

from orangecontrib.cliff.large import reduce
from orangecontrib.cliff.large.command import main

from .frames import mixed, split

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It signals groups of processes")

FRAME = mixed(3000)
OPTIONS = ["--target", "label", "--count", "40", "--sample-size", "500", "--block-size", "20kB"]
PATIENCE = 60


@contextmanager
def python(*arguments, **options):
    """Run Python in a group of its own, and leave none of that group behind."""
    root = {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-m", *map(str, arguments)]
    with psutil.Popen(command, env=os.environ | root, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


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


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """Write the input, and return the output of a run on one partition without any worker."""
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("in.csv", index=False)
    reduce(split(FRAME, 1), "label", count=40, sample_size=500).save("expected.tab")
    return Path("expected.tab").read_bytes()


def test_a_cluster_gives_the_same_result_even_if_a_worker_is_killed(expected, capsys):
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", "cluster.json"]
    worker = ["dask", "worker", *local, "--no-nanny", "--nthreads", 1, "--local-directory", "."]
    with (
        dask.config.set(scheduler=None),
        python("dask", "scheduler", *local, "--port", 0),
        python(*worker) as doomed,
        python(*worker),
        Client(scheduler_file="cluster.json", timeout=PATIENCE) as client,
    ):
        client.wait_for_workers(2, PATIENCE)
        address = client.scheduler.address
        assert main(["reduce", "in.csv", "-o", "out.tab", *OPTIONS, "--scheduler", address]) == 0
        assert Path("out.tab").read_bytes() == expected
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert len(done) == 2
        assert min(done.values()) > 0

        learn = ["learn", "in.csv", "-o", "m.pkcls", *OPTIONS, "--count", "3"]
        assert main([*learn, "--scheduler", address]) == 0
        predict = ["predict", "m.pkcls", "in.csv", "-o", "out.csv", *OPTIONS[-2:]]
        assert main([*predict, "--scheduler", address]) == 0
        assert pd.read_csv("out.csv")["noise"].equals(FRAME["noise"])
        assert not any(client.run(lambda: "Orange" in sys.modules).values())

        # Only root can become another user. Others can at least write what nobody can read.
        change, other = (os.seteuid, 65534) if os.geteuid() == 0 else (os.umask, 0o777)
        before = sorted(os.listdir())
        client.run(change, other)
        assert main([*predict, "--scheduler", address]) == 1
        client.run(change, 0)
        assert "as the same user" in capsys.readouterr().err.splitlines()[-1]
        assert sorted(os.listdir()) == before

        def kill_in_the_last_pass(share):
            if share > 0.65 and not has_ended(doomed):
                doomed.kill()

        options = {"count": 40, "sample_size": 500, "progress_callback": kill_in_the_last_pass}
        reduce(split(FRAME, 20), "label", **options).save("again.tab")
        assert Path("again.tab").read_bytes() == expected
        assert len(client.nthreads()) == 1


@contextmanager
def at_work(*options):
    """Start the command with two workers, and yield it and its children after the first pass."""
    arguments = ["reduce", "in.csv", "-o", "out.tab", *OPTIONS, "--workers", 2, *options]
    Path("scratch").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", os.path.abspath("scratch"))
        with python("orangecontrib.cliff.large", *arguments, stderr=subprocess.PIPE) as process:
            assert process.stderr.readline() == b"20 % done\n"
            children = process.children(recursive=True)
            assert len(children) >= 2
            yield process, children
            wait_until(lambda: all(map(has_ended, children)))
    assert not list(Path("scratch").glob("orange-cliff-*"))


def test_local_workers_listen_on_loopback_and_give_the_same_result(expected):
    with at_work("--memory-limit", "600MB") as (process, children):
        sockets = [socket for each in [process, *children] for socket in each.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        _, log = process.communicate(timeout=PATIENCE)
        assert process.returncode == 0
        assert all(line.endswith(b"% done") for line in log.splitlines())
    assert Path("out.tab").read_bytes() == expected


def test_ctrl_c_leaves_no_worker_and_no_file(expected):
    with at_work("--block-size", "10kB") as (process, _):
        # A terminal sends the signal to the whole group.
        os.killpg(process.pid, signal.SIGINT)
        _, log = process.communicate(timeout=PATIENCE)
        assert process.returncode == 130
        assert log.endswith(b"orange-cliff: Interrupted.\n")
        assert b"Dask Worker" not in log
    assert sorted(os.listdir()) == ["expected.tab", "in.csv", "scratch"]
