"""The backend that places the actors on a running Ray instance."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from traceback import format_exception_only
from typing import Any, cast

import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from csnet.errors import InputError, WorkerLost
from csnet.model.memory import Node, placed
from csnet.model.model import Model
from csnet.runtime.actors import FusionActor, PlannerActor, SensorActor, call
from csnet.runtime.nodes import PROCESS_BYTES, living_nodes, on, slots
from csnet.runtime.printing import shown
from csnet.runtime.shipping import Parcel, Sources, copied
from csnet.runtime.stalls import end_stopped_workers
from csnet.simulation.backend import Backend, Call
from csnet.simulation.jobs import Job, Report
from fusion.centre import Rounds
from fusion.reconstruction import Ending

PROBE_SECONDS = 5  # for a living actor to answer, after another has died
PATIENCE_SECONDS = 10.0  # with no answer, between looks for stopped workers and dead nodes


class RayBackend(Backend):
    """Actors hold no CPU: ones that did would wait for ever, silently, once they outnumbered the CPUs.

    Nor does Ray restart them, which would lose their state unseen. After a death all are replaced.
    """

    def __init__(self, folder: str | None) -> None:
        """Only a private Ray has a temporary `folder`."""
        self.folder, self.private = folder, bool(folder)
        self.tag = f"csnet_{ray.get_runtime_context().get_job_id()}_"  # begins our workers' process titles
        self.planner: Any = None
        self.fusion: Any = None
        self.model: Model | None = None  # that fusion holds
        self.sensors: list[Any] = []
        self.sources: Sources = {}
        self.needs: Sequence[float] = [0.0]  # each group's bytes
        self.places: list[Node] = []  # where each is meant to be
        self.placement: list[str] = []  # the node that each sensor actor reports
        self.attempt = 0
        self.starting: list[Any] = []  # the answers of actors that are getting ready

    def carry(self, sources: Sources) -> None:
        """Give the workers these modules from now on."""
        if sources != self.sources:
            self.close()
        self.sources = sources

    def capacity(self) -> int:
        return sum(node.cpus for node in living_nodes(self.private))

    def reserve(self, groups: Sequence[float]) -> None:
        self.needs = groups
        places = self._placed(len(groups))
        if any(new.id != old.id for new, old in zip(places, self.places, strict=False)):
            self.close()

    def ask_planner[Answer](self, method: Callable[..., Answer], *arguments: Any) -> Answer:
        with self._watching():
            self.planner = self.planner or self._start(PlannerActor)
            return cast(Answer, self._get([self.planner.ask.remote(method, *arguments)])[0])

    def anticipate(self) -> None:
        """Start the actors that every run has, so that they import while the driver reads and trains."""
        with self._watching():
            self.planner = self.planner or self._start(PlannerActor)
            self.fusion = self.fusion or self._start(FusionActor)

    def prepare(self, groups: int) -> None:
        self.launch(groups)
        if self.starting:
            with self._watching():
                (_, *self.placement), self.starting = self._get(self.starting), []

    def launch(self, groups: int) -> None:
        # An upload has no groups, and leaves the sensor actors idle for what comes next.
        if self.places and groups in (0, len(self.sensors)):
            return
        try:
            self.places = places = self._placed(max(groups, 1))
        except InputError as error:  # there was room when it was reserved
            raise WorkerLost(f"there is no longer room: {error}") from None
        with self._watching():
            for actor in self.sensors[groups:]:
                ray.kill(actor)
            self.sensors[groups:] = []
            self.sensors += [self._start(SensorActor, node) for node in places[len(self.sensors) : groups]]
            self.fusion = self.fusion or self._start(FusionActor, places[0])
            sharing = Counter(places)
            ready = [
                actor.prepare.remote(max(node.cpus // sharing[node], 1), bool(group % 2))
                for group, (actor, node) in enumerate(zip(self.sensors, places, strict=False))
            ]
            self.starting = [self.fusion.prepare.remote(self.sensors, places[0].cpus), *ready]

    def pass_messages(self, jobs: Sequence[Job], rounds: Rounds) -> tuple[Ending, list[Report]]:
        self.attempt += 1
        ticket = jobs[0].streams.trial, jobs[0].streams.window, self.attempt
        solo = [g for g, job in enumerate(jobs) if job.hears_solo]
        with self._watching():
            pairs = zip(self.sensors, jobs, strict=True)
            self._get([actor.start.remote(ticket, job, rounds.method) for actor, job in pairs])
            (ending,) = self._get([self.fusion.fuse.remote(ticket, rounds, jobs[0].prior.edges, solo)])
            brief = ending._replace(support=None)
            return ending, self._get([actor.finish.remote(ticket, brief) for actor in self.sensors])

    def upload(self, job: Job, model: Model) -> tuple[Ending, list[Report]]:
        with self._watching():
            reply = self.fusion.upload.remote(job, None if model is self.model else model)
            self.model = model
            return cast(tuple[Ending, list[Report]], self._get([reply])[0])

    def on_each(self, function: Callable[..., Any], common: Any, own: Sequence[Any]) -> list[Any]:
        with self._watching():
            pairs = zip(self.sensors, own, strict=False)
            return self._get([actor.ask.remote(function, common, one) for actor, one in pairs])

    def share(self, value: Any) -> Any:
        with self._watching(), suppress(OSError):
            return Parcel(value, self.folder) if self.folder else ray.put(value)
        return value  # the disk is full, and the work is to go on

    def spread(self, calls: Iterable[Call], workers: int, needed: float = 0) -> Iterator[Any]:
        """Ray reruns a call whose worker dies, on another node if need be."""
        task, calls = ray.remote(call).options, iter(calls)
        free = slots(living_nodes(self.private), workers, needed)
        running: dict[Any, tuple[Node, Call]] = {}  # a call keeps what it shares alive
        try:
            with self._watching():
                while True:
                    while free and (work := next(calls, None)):
                        node = free.pop(0)
                        options = on(node, soft=True) | {"name": f"{self.tag}call"}
                        running[task(**options).remote(self.sources, work[0], *work[1])] = node, work
                    if not running:
                        return
                    while not (done := ray.wait(list(running), timeout=PATIENCE_SECONDS)[0]):
                        self._patrol()
                    free.append(running.pop(done[0])[0])
                    yield self._get(done)[0]
        finally:
            for reference in running:
                ray.cancel(reference, force=True)

    def close(self) -> None:
        for actor in filter(None, [self.planner, self.fusion, *self.sensors]):
            ray.kill(actor)
        self.planner = self.fusion = self.model = None
        self.sensors, self.places, self.starting = [], [], []

    def _placed(self, groups: int) -> list[Node]:
        needs = [self.needs[g % len(self.needs)] + PROCESS_BYTES for g in range(groups)]
        return placed(needs, living_nodes(self.private))

    def _start(self, actor: type, node: Node | None = None) -> Any:
        tagged: Any = ray.remote(type(self.tag + actor.__name__, (actor,), {}))
        return tagged.options(**on(node)).remote(self.sources)

    def _get(self, references: list[Any]) -> list[Any]:
        while True:
            try:
                return [shown(*reply) for reply in copied(ray.get(references, timeout=PATIENCE_SECONDS))]
            except GetTimeoutError:
                self._patrol()

    def _patrol(self) -> None:
        """On a Ray that is not ours alone, no worker is touched but this job's."""
        title = "ray::" if self.private else f"ray::{self.tag}"
        for node in living_nodes(self.private):
            ray.remote(end_stopped_workers).options(**on(node)).remote(title)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """Turn Ray's errors into ours. After any of them, no actor is left half way through a window."""
        try:
            yield
        except (RayError, WorkerLost) as error:
            cause: BaseException = error
            while isinstance(cause, RayTaskError):
                cause = cause.cause
            shown(None, getattr(cause, "printed", ()))
            lost = isinstance(cause, RayError | WorkerLost)
            dead = _silent(self.sensors) if lost else ()
            self.close()
            if lost:
                raise WorkerLost(str(cause).splitlines()[0], dead) from None
            raise cause if isinstance(cause, InputError) else error from None
        except TypeError as error:
            if "serializ" not in "".join(format_exception_only(error)):  # in Ray's words, or pickle's notes
                raise
            cause = error.__cause__ or error
            raise InputError(
                f"an object in the scenario cannot be sent to Ray ({cause}); use the local backend"
            ) from None
        except KeyboardInterrupt:
            self.close()
            raise


def _silent(actors: Sequence[Any]) -> tuple[int, ...]:
    def answers(probe: Any) -> bool:
        try:
            return bool(ray.get(probe, timeout=max(deadline - time.monotonic(), 0.01)))
        except RayError:
            return False

    probes, deadline = [actor.__ray_ready__.remote() for actor in actors], time.monotonic() + PROBE_SECONDS
    return tuple(group for group, probe in enumerate(probes) if not answers(probe))
