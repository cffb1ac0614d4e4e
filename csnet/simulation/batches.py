"""A large group of sensors, worked through in batches.

A batch's state follows from the seed and the beliefs so far. So it need not be kept: it can be made again.
"""

import numpy as np

from csnet.model.memory import available_memory
from csnet.simulation.hosts import SensorHost
from csnet.simulation.jobs import Job, Report
from fusion.centre import total
from fusion.reconstruction import Ending
from sensors.messages import Belief, Evidence
from sensors.method import Method

BATCH_BYTES = 24e6  # which the cache holds, and the allocator reuses
LOOK_EVERY = 16  # batches, between looks at the free memory


def host_of(job: Job) -> SensorHost | BatchedHost:
    return BatchedHost(job) if job.batch else SensorHost(job)


class BatchedHost:
    """Batches that are done leave only their report. The others stay while half the memory is free."""

    def __init__(self, job: Job) -> None:
        assert job.batch
        self.job, self.size, self.spare = job, job.batch, available_memory() / 2
        self.beliefs: list[Belief | None] = []
        self.waiting: dict[int, SensorHost | None] = dict.fromkeys(range(0, len(job.noise), job.batch))
        self.latest: dict[int, Evidence] = {}
        self.done: list[Evidence] = []
        self.reports: list[Report] = []

    def start(self, method: Method) -> None:
        self.method = method

    def exchange(self, belief: Belief | None) -> Evidence:
        for count, first in enumerate(list(self.waiting)):
            if count % LOOK_EVERY == 0:  # most sensors need only one more exchange after the first
                room = belief and available_memory() > self.spare
            if belief and belief.solo and not self.job.is_lead[first : first + self.size].any():
                continue
            host = self._host(first)
            self.latest[first], self.waiting[first] = host.exchange(belief), host if room else None
            if belief and not (host.group.state.running.any() or self.latest[first].unconverged):
                self.done = [total([*self.done, self.latest.pop(first)])]
                self.reports.append(host.finish(Ending("converged", belief.round, None, None)))
                del self.waiting[first]
        self.beliefs.append(belief)
        return total([*self.done, *self.latest.values()])

    def finish(self, ending: Ending) -> Report:
        return Report.joined(self.reports + [self._host(first).finish(ending) for first in self.waiting])

    def _host(self, first: int) -> SensorHost:
        if not (host := self.waiting[first]):
            host = SensorHost(self.job.of(np.arange(first, min(first + self.size, len(self.job.noise)))))
            host.start(self.method)
            for belief in self.beliefs:
                host.exchange(belief)
        return host
