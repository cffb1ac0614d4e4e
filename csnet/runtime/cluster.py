"""The backend that places the actors on a running Ray instance."""

import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, cast

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from csnet.errors import InputError, WorkerLost
from csnet.model.memory import available_memory
from csnet.model.model import Model
from csnet.runtime.actors import FusionActor, PlannerActor, SensorActor, call
from csnet.simulation.backend import Answer, Backend, Call
from csnet.simulation.hosts import Job, Report
from fusion.centre import Rounds
from fusion.reconstruction import Ending

PROBE_SECONDS = 5  # for a living actor to answer, after another has died


class RayBackend(Backend):
    """Actors hold no CPU: ones that did would wait for ever, silently, once they outnumbered the CPUs.

    Nor does Ray restart them, which would lose their state unseen. After a death all are replaced.
    """

    def __init__(self) -> None:
        self.planner: Any = None
        self.fusion: Any = None
        self.sensors: list[Any] = []
        self.placement: list[str] = []  # the node of each sensor actor
        self.attempt = 0

    def capacity(self) -> int:
        return max(int(sum(node["Resources"].get("CPU", 0) for node in _nodes())), 1)

    def memory(self) -> list[float]:
        here = ray.get_runtime_context().get_node_id()
        return [
            available_memory() if node["NodeID"] == here else node["Resources"]["memory"] for node in _nodes()
        ]

    def ask_planner(self, method: Callable[..., Answer], *arguments: Any) -> Answer:
        self.planner = self.planner or _start(PlannerActor)
        with self._watching():
            return cast(Answer, ray.get(self.planner.ask.remote(method, *arguments)))

    def prepare(self, groups: int) -> None:
        if self.fusion and len(self.sensors) == groups:
            return
        nodes, cpus = _nodes(), self.capacity()
        for actor in self.sensors[groups:]:
            ray.kill(actor)
        self.sensors[groups:] = []
        self.sensors += [_start(SensorActor, nodes[g % len(nodes)]) for g in range(len(self.sensors), groups)]
        self.fusion = self.fusion or _start(FusionActor, nodes[0])
        with self._watching():
            ready = self.fusion.prepare.remote(self.sensors, max(cpus // len(nodes), 1))
            self.placement = ray.get([actor.prepare.remote(max(cpus // groups, 1)) for actor in self.sensors])
            ray.get(ready)

    def pass_messages(self, jobs: Sequence[Job], rounds: Rounds) -> tuple[Ending, list[Report]]:
        self.attempt += 1
        ticket = jobs[0].streams.trial, jobs[0].streams.window, self.attempt
        solo, pairs = (
            [g for g, job in enumerate(jobs) if job.hears_solo],
            zip(self.sensors, jobs, strict=True),
        )
        with self._watching():
            ray.get([actor.start.remote(ticket, job, rounds.method) for actor, job in pairs])
            ending = ray.get(self.fusion.fuse.remote(ticket, rounds, jobs[0].prior.edges, solo))
            return ending, ray.get(
                [actor.finish.remote(ticket, ending._replace(support=None)) for actor in self.sensors]
            )

    def upload(self, job: Job, model: Model) -> tuple[Ending, list[Report]]:
        with self._watching():
            return cast(tuple[Ending, list[Report]], ray.get(self.fusion.upload.remote(job, model)))

    def share(self, value: Any) -> Any:
        with self._watching():
            return ray.put(value)

    def spread(self, calls: Iterable[Call], workers: int) -> Iterator[Any]:
        task, calls = ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(call), iter(calls)
        running: list[Any] = []
        try:
            with self._watching():
                while running := running + [
                    task.remote(f, *a) for f, a in islice(calls, workers - len(running))
                ]:
                    (done,), running = ray.wait(running)
                    yield ray.get(done)
        finally:
            for reference in running:
                ray.cancel(reference, force=True)

    def close(self) -> None:
        for actor in filter(None, [self.planner, self.fusion, *self.sensors]):
            ray.kill(actor)
        self.planner, self.fusion, self.sensors = None, None, []

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """Turn Ray's errors into ours. After any of them, no actor is left half way through a window."""
        try:
            yield
        except RayError as error:
            cause: BaseException = error
            while isinstance(cause, RayTaskError):
                cause = cause.cause
            lost = isinstance(cause, RayError | WorkerLost)
            dead = tuple(group for group, actor in enumerate(self.sensors) if lost and not _answers(actor))
            self.close()
            if lost:
                raise WorkerLost(str(cause).splitlines()[0], dead) from None
            raise cause if isinstance(cause, InputError) else error from None
        except TypeError as error:
            if "serializ" not in str(error):
                raise
            raise InputError(
                f"an object in the scenario cannot be sent to Ray ({error.__cause__}); use the local backend"
            ) from None
        except KeyboardInterrupt:
            self.close()
            raise


@contextmanager
def users_modules_by_value() -> Iterator[None]:
    """Send the code of modules that are not installed along with their objects: workers may not have it."""
    pickler: Any = ray.cloudpickle
    installed = (*sysconfig.get_paths().values(), sys.prefix, sys.base_prefix)
    own = [
        module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in ("csnet", "fusion", "sensors", "__main__", "__mp_main__")
        and (file := str(getattr(module, "__dict__", {}).get("__file__"))).endswith(".py")
        and not file.startswith(installed)
        and "site-packages" not in Path(file).parts
        and module.__name__ == name
        and name not in pickler.list_registry_pickle_by_value()
    ]
    for module in own:
        pickler.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in own:
            pickler.unregister_pickle_by_value(module)


def _nodes() -> list[dict[str, Any]]:
    """The living nodes that have CPUs: a cluster's head often has none, to keep work off it."""
    alive = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    return [node for node in alive if node["Resources"].get("CPU")] or alive


def _start(actor: type, node: dict[str, Any] | None = None) -> Any:
    strategy = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) if node else None
    return ray.remote(actor).options(num_cpus=0, scheduling_strategy=strategy).remote()


def _answers(actor: Any) -> bool:
    try:
        return bool(ray.get(actor.__ray_ready__.remote(), timeout=PROBE_SECONDS))
    except RayError:
        return False
