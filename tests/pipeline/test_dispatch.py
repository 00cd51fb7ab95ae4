import msgspec
import pytest

from doppel.faces.pose import Pose
from doppeld.match.dispatch import Dispatcher
from doppeld.transport import wire

CROP = wire.Crop(1, 0.0, (0, 0, 9, 9), Pose(0, 0, 0), 0, msgspec.Raw(b"\xc0"))


@pytest.fixture
def sent():
    return []


@pytest.fixture
def gone():
    return set()


@pytest.fixture
def dispatcher(sent, gone):
    def send(worker, job):
        if worker not in gone:
            sent.append((worker, job.id))
        return worker not in gone

    return Dispatcher(send, lambda worker: worker not in gone, deadline=1.0)


def turn(dispatcher, now, *alive):
    for worker in alive:
        dispatcher.greet(worker, 1, now)
    dispatcher.turn(now)


def test_a_worker_holds_no_more_than_its_credit(dispatcher, sent):
    jobs = [dispatcher.submit(CROP, urgent=False).id for _ in range(5)]
    turn(dispatcher, 0, "slow", "fast")
    for job in jobs[1:4]:
        dispatcher.complete("fast", job, "answer", 0.1)
        turn(dispatcher, 0.1)
    assert sent == [("slow", jobs[0]), *(("fast", job) for job in jobs[1:])]


def test_a_new_track_goes_first(dispatcher, sent):
    dispatcher.submit(CROP, urgent=False)
    newcomer = dispatcher.submit(CROP, urgent=True)
    turn(dispatcher, 0, "a")
    assert sent == [("a", newcomer.id)]


def test_a_silent_workers_job_is_redone(dispatcher, sent):
    task = dispatcher.submit(CROP, urgent=False)
    turn(dispatcher, 0, "dead")
    turn(dispatcher, 1.1, "b", "c")
    dispatcher.complete("b", task.id, "answer", 1.2)
    assert sent == [("dead", task.id), ("b", task.id)]
    assert (task.description, dispatcher.redone, dispatcher.workers, dispatcher.depth) == ("answer", 1, 2, 0)


def test_the_first_answer_counts_even_if_it_is_late(dispatcher, sent):
    task = dispatcher.submit(CROP, urgent=False)
    turn(dispatcher, 0, "slow")
    turn(dispatcher, 1.1, "b", "c")
    dispatcher.complete("slow", task.id, "first", 1.2)
    dispatcher.complete("b", task.id, "second", 1.3)
    assert task.description == "first"


def test_jobs_wait_for_as_long_as_there_is_no_worker(dispatcher, sent):
    task = dispatcher.submit(CROP, urgent=False)
    turn(dispatcher, 1000)
    turn(dispatcher, 2000, "a")
    assert sent == [("a", task.id)]


def test_a_worker_that_left_while_idle_costs_the_next_crop_nothing(dispatcher, sent, gone):
    turn(dispatcher, 0, "left", "stayed")
    gone.add("left")
    task = dispatcher.submit(CROP, urgent=False)
    turn(dispatcher, 0.1)
    assert (sent, task.strikes, dispatcher.workers) == ([("stayed", task.id)], (), 1)


def test_a_deadly_crop_takes_two_workers_and_not_both_at_once(dispatcher, sent, gone):
    task = dispatcher.submit(CROP, urgent=False)
    turn(dispatcher, 0, "a", "b")
    gone.add("a")
    turn(dispatcher, 0.5, "b")
    turn(dispatcher, 1.0, "b")
    assert sent == [("a", task.id)]
    turn(dispatcher, 1.5, "b", "a again")
    gone.add("b")
    turn(dispatcher, 2.0, "a again")
    assert sent == [("a", task.id), ("b", task.id)]
    assert (task.done, task.description, dispatcher.abandoned) == (True, None, 1)


@pytest.mark.parametrize(("seconds", "outcome"), [(50, "answer"), (70, None)])
def test_two_slow_workers_are_waited_for_but_not_for_ever(dispatcher, sent, seconds, outcome):
    task = dispatcher.submit(CROP, urgent=False)
    turn(dispatcher, 0, "a")
    for now in range(2, seconds):
        turn(dispatcher, now, *["b"] * (now == 2), "c", "d")
    dispatcher.complete("a", task.id, "answer", seconds)
    assert (len(sent), task.done, task.description) == (2, True, outcome)


def test_an_answer_meant_for_an_earlier_matcher_is_not_taken_for_another_crops(dispatcher):
    stale = Dispatcher(None, None, 1.0).submit(CROP, urgent=False)
    task = dispatcher.submit(CROP, urgent=False)
    dispatcher.complete("a", stale.id, "somebody else", 0)
    assert not task.done
