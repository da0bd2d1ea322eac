import threading

import pytest
from threadpoolctl import threadpool_info

from orangecontrib.cliff.core.work import map_threads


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
