"""Hand jobs to workers by credit, and hand them out again if a worker falls silent."""

import itertools
import logging
import secrets
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from doppel.scoring.descriptions import Description
from doppeld.transport import wire

log = logging.getLogger(__name__)

MAX_STRIKES = 2
"""A crop that two workers have died on is given up, so that it cannot bring down the rest."""
SLOWEST_ANSWER = 60.0
"""How long such a crop is still waited for, while one of its workers may only be slow."""
RESTART_SECONDS = 2.5
"""How long a doubtful crop is kept from the last worker standing, so that the lost one can be back first."""
PROBE_INTERVAL = 0.25


@dataclass(eq=False)
class Task:
    id: int
    crop: wire.Crop
    description: Description | None = None
    done: bool = False
    strikes: tuple[bytes, ...] = ()
    """The workers that fell silent on it."""
    struck_at: float = 0.0


@dataclass
class _Worker:
    credit: int
    heard_at: float
    joined_at: float
    tasks: dict[int, Task] = field(default_factory=dict)
    working_since: float = 0.0
    """On its oldest task."""


class Dispatcher:
    def __init__(
        self, send: Callable[[bytes, wire.Job], bool], is_connected: Callable[[bytes], bool], deadline: float
    ) -> None:
        """``send`` fails if the worker is gone. One may take ``deadline`` seconds over a job, or stay silent."""
        self._send, self._is_connected, self._deadline = send, is_connected, deadline
        # An answer meant for an earlier matcher may still arrive, and must not be taken for another face's.
        self._ids = itertools.count(secrets.randbits(62))
        self._probe_due = 0.0
        self._workers: dict[bytes, _Worker] = {}
        self._open: dict[int, Task] = {}
        self._waiting: deque[Task] = deque()
        self._suspects: list[Task] = []
        self.redone = self.abandoned = 0

    @property
    def workers(self) -> int:
        return len(self._workers)

    @property
    def depth(self) -> int:
        return len(self._open)

    def submit(self, crop: wire.Crop, urgent: bool) -> Task:
        task = Task(next(self._ids), crop)
        self._open[task.id] = task
        (self._waiting.appendleft if urgent else self._waiting.append)(task)
        return task

    def greet(self, worker: bytes, credit: int, now: float) -> bool:
        """True if it is new, or had been given up for lost."""
        is_new = worker not in self._workers
        self._workers.setdefault(worker, _Worker(credit, now, now)).heard_at = now
        return is_new

    def complete(self, worker: bytes, job: int, description: Description | None, now: float) -> None:
        """The first answer counts, even from a worker that was given up for lost."""
        if known := self._workers.get(worker):
            known.tasks.pop(job, None)
            known.heard_at = known.working_since = now
        if task := self._open.pop(job, None):
            task.description, task.done = description, True
            self.abandoned += description is None

    def dismiss(self, worker: bytes) -> None:
        """Take back a worker's jobs, through no fault of theirs."""
        if known := self._workers.pop(worker, None):
            self._waiting.extendleft(reversed(known.tasks.values()))
            self.redone += len(known.tasks)

    def reset(self) -> None:
        self._workers.clear()
        self._open.clear()
        self._waiting.clear()
        self._suspects.clear()

    def turn(self, now: float) -> None:
        if now >= self._probe_due:
            self._probe_due = now + PROBE_INTERVAL
            self._drop_lost_workers(now)
            self._suspects = [task for task in self._suspects if not task.done and not self._settle(task, now)]
        while self._waiting and self._workers:
            name, worker = min(self._workers.items(), key=lambda item: len(item[1].tasks) - item[1].credit)
            if len(worker.tasks) >= worker.credit:
                break
            task = self._waiting.popleft()
            if task.done:
                continue
            if self._send(name, wire.Job(task.id, task.crop.effort, task.crop.face)):
                worker.working_since = worker.working_since if worker.tasks else now
                worker.tasks[task.id] = task
            else:
                self._waiting.appendleft(task)
                self.dismiss(name)

    def _drop_lost_workers(self, now: float) -> None:
        for name, worker in list(self._workers.items()):
            silence = now - (worker.working_since if worker.tasks else worker.heard_at)
            overdue = worker.tasks and silence > PROBE_INTERVAL
            if silence > self._deadline or (overdue and not self._is_connected(name)):
                if worker.tasks:
                    task = worker.tasks.pop(next(iter(worker.tasks)))
                    task.strikes, task.struck_at = (*task.strikes, name), now
                    self._suspects.append(task)
                self.dismiss(name)

    def _settle(self, task: Task, now: float) -> bool:
        """Retry or give up a job that a worker was lost on. False if it is too early for either."""
        waited = now - task.struck_at
        if len(task.strikes) < MAX_STRIKES:
            replaced = any(worker.joined_at > task.struck_at for worker in self._workers.values())
            if replaced or self.workers > 1 or waited > RESTART_SECONDS:
                self._waiting.appendleft(task)
                self.redone += 1
                return True
        elif waited > SLOWEST_ANSWER or not any(map(self._is_connected, task.strikes)):
            log.warning("Gave up a crop on which %d workers were lost", len(task.strikes))
            task.done = True
            del self._open[task.id]
            self.abandoned += 1
            return True
        return False
