import queue
import threading
import time

from doxa.explorer.worker import Worker

TIMEOUT = 60


def create_worker():
    events = queue.Queue()
    return Worker(events.put, lambda fraction: events.put(("progress", fraction)), events.put), events


def get_next_result(events):
    return next(event for event in iter(lambda: events.get(timeout=TIMEOUT), None) if event[0] != "progress")


def test_a_long_task_reports_progress_and_is_cancelled_by_a_newer_one():
    (worker, events), cancelled = create_worker(), threading.Event()

    def run_forever(progress):
        try:
            while True:
                progress(0.25)
                time.sleep(0.01)
        finally:
            cancelled.set()

    worker.submit_task(run_forever)
    assert ("progress", 0.25) in iter(lambda: events.get(timeout=TIMEOUT), None)
    worker.submit_task(lambda progress: iter(["newer"]))
    assert get_next_result(events) == "newer"
    assert cancelled.wait(TIMEOUT)


def test_a_task_that_cannot_be_cancelled_neither_blocks_nor_overwrites_a_newer_result():
    (worker, events), released, returned = create_worker(), threading.Event(), threading.Event()

    def block_until_released(progress):
        released.wait(TIMEOUT)
        try:
            yield "older"
        finally:
            returned.set()

    worker.submit_task(block_until_released)
    assert events.get(timeout=TIMEOUT) == ("progress", None)
    worker.submit_task(lambda progress: iter(["newer"]))
    assert get_next_result(events) == "newer"
    released.set()
    assert returned.wait(TIMEOUT)
    assert events.empty()


def test_a_failure_is_reported_and_the_worker_continues():
    worker, events = create_worker()
    worker.submit_task(lambda progress: 1 / 0)
    assert "ZeroDivisionError" in get_next_result(events)
    worker.submit_task(lambda progress: iter(["next"]))
    assert get_next_result(events) == "next"
