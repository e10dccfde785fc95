"""Spreading calls over a machine's threads."""

import threading
import time

import pytest

from dtopics import threads


@pytest.mark.parametrize("available", [1, 2, 5])
def test_results_keep_their_order_and_each_call_is_made_once(available):
    made = []

    def square(number):
        made.append(number)
        time.sleep(number % 3 / 1000)
        return number**2

    assert threads.run_with(available, threads.spread, square, range(40)) == [
        number**2 for number in range(40)
    ]
    assert sorted(made) == list(range(40))


def test_as_many_calls_run_at_once_as_there_are_threads():
    barrier = threading.Barrier(3, timeout=30)

    def meet(_):
        barrier.wait()
        return threading.get_ident(), threads.AVAILABLE.get()

    found = set(threads.run_with(3, threads.spread, meet, range(6)))
    assert len(found) == 3
    assert (threading.get_ident(), 1) in found


@pytest.mark.parametrize("on_caller", [True, False])
def test_an_error_on_any_thread_is_raised_and_no_other_call_starts(on_caller):
    caller, barrier, made = threading.get_ident(), threading.Barrier(2, timeout=30), []

    def fail(number):
        made.append(number)
        if number < 2:
            barrier.wait()
        if (threading.get_ident() == caller) == on_caller:
            raise IndexError("planted")
        time.sleep(0.05)

    with pytest.raises(IndexError, match="planted"):
        threads.run_with(2, threads.spread, fail, range(1000))
    assert len(made) < 1000
