"""Large networks on Ray, and what a round costs there."""

import statistics
import threading
import time
from contextlib import suppress

import psutil

import csnet
from benchmarks.timing import Row, duration, race
from sensors.compiled import use_threads

N, RATE, NOISE = 1000, 0.16, 1e-4


def network(count):
    sensors = {"count": count, "noise_variance": NOISE}
    return {
        "signal": {"n": N},
        "sensors": sensors,
        "allocation": {"rates": "equal", "mean_rate": RATE},
    }


def with_peak_memory(call):
    """Also the greatest sum of this process's and its descendants' proportional set sizes."""
    peak, done, me = 0, threading.Event(), psutil.Process()

    def watch():
        nonlocal peak
        while not done.wait(1):
            with suppress(psutil.Error):
                peak = max(peak, sum(process.memory_full_info().pss for process in [me, *me.children(True)]))

    threading.Thread(target=watch, daemon=True).start()
    value = call()
    done.set()
    return value, peak


def rows():
    small = network(3) | {"trials": 400, "signal": {"n": 900}, "allocation": {"mean_rate": 0.25}}
    with csnet.session() as backend:
        timed = race({name: lambda name=name: csnet.run(small, backend=name) for name in ("ray", "local")}, 3)
        ratio = f"{timed['ray'].seconds / timed['local'].seconds:.2f} of the time"
        yield Row(
            "400 trials on Ray, K = 3, n = 900",
            str(timed["ray"]),
            f"in process: {timed['local']}",
            ratio,
            "2",
        )

        def on_one_thread():
            previous = use_threads(1)
            csnet.run(network(1000), backend="local")
            use_threads(previous)

        timed = race({"ray": lambda: csnet.run(network(1000), workers=2), "one": on_one_thread}, 3)
        other, ratio = f"one thread in process: {timed['one']}", timed["one"].seconds / timed["ray"].seconds
        yield Row("K = 1,000 on Ray, two workers", str(timed["ray"]), other, f"{ratio:.2f}x", "1.6x")
        yield round_beside_bare_call(backend)


def round_beside_bare_call(backend):
    import ray

    pair = {
        "trials": 1,
        "signal": {"n": N},
        "sensors": {"noise_variance": NOISE},
        "allocation": {"rates": [0.3, 0.2]},
    }
    rounds, bare = [], []
    for _ in range(15):
        long, short = (csnet.run(pair | {"fusion": {"tolerance": 0, "max_rounds": most}}) for most in (45, 1))
        rounds.append((long.seconds - short.seconds) / (long.rounds - short.rounds))
        started = time.perf_counter()
        for _ in range(45):
            ray.get([actor.__ray_ready__.remote() for actor in backend.sensors])
        bare.append((time.perf_counter() - started) / 45)
    ours, other = statistics.median(rounds), statistics.median(bare)
    beside = f"an empty call to the same actors: {duration(other)}"
    return Row(
        "A round on Ray, K = 2, n = 1000", duration(ours), beside, f"{ours / other:.2f} of its time", "2"
    )
