import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from orangecontrib.cliff.core.work import limit_threads, map_threads


def test_results_keep_their_order_and_progress_stays_in_this_thread():
    seen = []
    squares = map_threads(
        lambda n: n * n, range(4), lambda p: seen.append((p, threading.get_ident()))
    )
    assert squares == [0, 1, 4, 9]
    assert seen == [(share, threading.get_ident()) for share in (0.25, 0.5, 0.75, 1)]


def test_cancelling_skips_the_rest_and_restores_blas():
    before, started, cancelled = threadpool_info(), [], threading.Event()

    def work(item):
        started.append(item)
        if item:
            cancelled.wait()
            threading.Event().wait(0.01)

    def cancel(_):
        cancelled.set()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        map_threads(work, range(5000), cancel)
    assert len(started) < 5000
    assert threadpool_info() == before


def test_a_limit_holds_for_our_threads_and_for_blas_until_it_ends(monkeypatch):
    monkeypatch.setattr("orangecontrib.cliff.core.work.cpu_count", lambda: 8)

    def threads_used():
        def nested(_):
            threading.Event().wait(0.005)
            return map_threads(lambda _: threading.get_ident(), range(3))

        return {each for inner in map_threads(nested, range(12)) for each in inner}

    with limit_threads(1):
        assert threads_used() == {threading.get_ident()}
        assert {
            each["num_threads"] for each in threadpool_info() if "blas" in each["user_api"]
        } == {1}
    with limit_threads(2):
        assert len(threads_used()) <= 2
    assert threading.get_ident() not in threads_used()


def test_a_process_that_may_use_one_core_starts_no_threads(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0}, raising=False)
    assert set(map_threads(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}


def test_a_widgets_thread_can_limit_blas_after_another_thread_did():
    def blas_threads():
        with limit_threads(1):
            return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with ThreadPoolExecutor(1) as pool:
        assert blas_threads() == pool.submit(blas_threads).result() == {1}
