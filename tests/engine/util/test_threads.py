import threading

import pytest

from tokcli.engine.util.threads import ordered_map


def test_results_keep_their_order_when_work_does_not():
    second_done = threading.Event()

    def work(number):
        if number == 0:
            assert second_done.wait(30)
        second_done.set()
        return number

    assert list(ordered_map(work, range(200), 3)) == list(range(200))


def test_reading_stays_a_few_items_ahead():
    read = []
    items = (read.append(number) or number for number in range(500))
    assert max(len(read) - number for number in ordered_map(abs, items, 2)) <= 5


def test_a_result_does_not_wait_for_the_next_item():
    answered = threading.Event()

    def items():
        yield 1
        assert answered.wait(30)
        yield 2

    assert [answered.set() or number for number in ordered_map(abs, items(), 2)] == [1, 2]


@pytest.mark.parametrize("in_reader", [False, True])
def test_a_failure_comes_after_the_results_before_it(in_reader):
    def check(number):
        if number >= 7:
            raise KeyError(number)
        return number

    done = []
    work, items = (abs, map(check, range(50))) if in_reader else (check, range(50))
    with pytest.raises(KeyError, match="7"):
        done.extend(ordered_map(work, items, 4))
    assert done == list(range(7))


def test_inline_items_start_no_thread():
    here = threading.get_ident()
    inline = ordered_map(lambda _: threading.get_ident() == here, [0, 0, 1, 0], 2, lambda n: not n)
    assert list(inline) == [True, True, False, False]
