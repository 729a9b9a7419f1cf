import threading

import pytest

from doxa import InputError
from doxa.core.parallel import choose_batch_size, map_batches


@pytest.mark.parametrize("threads", [1, 3])
def test_results_keep_their_order_and_progress_runs_on_the_calling_thread(threads):
    reports = []

    def report(fraction):
        reports.append((fraction, threading.get_ident()))

    batches = map_batches(lambda batch: list(range(10)[batch]), 10, 4, threads, report)
    assert batches == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]
    assert reports == [(fraction, threading.get_ident()) for fraction in (0.4, 0.8, 1)]


def test_an_exception_in_progress_cancels_the_remaining_batches():
    started = []

    def interrupt(fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        map_batches(started.append, 10, 2, 1, interrupt)
    assert started == [slice(0, 2)]


def test_batch_size_shrinks_for_large_or_expensive_items():
    assert choose_batch_size(3200, 10, 2) >= 3200
    assert choose_batch_size(3200, 10, 2, is_expensive=True) == 100
    assert choose_batch_size(3200, 10**6, 1) == 1
    with pytest.raises(InputError, match="memory"):
        choose_batch_size(3200, 10**13, 1)
