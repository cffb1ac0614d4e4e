"""Large networks on Ray, and what a round costs there."""

import statistics
import threading
import time
from contextlib import suppress

import numpy as np
import psutil

import csnet
from benchmarks.timing import Row, duration, race
from sensors.compiled import use_threads

N, RATE, NOISE = 1000, 0.15, 1e-4


def network(count, **fusion):
    sensors = {"count": count, "noise_variance": NOISE}
    return {
        "signal": {"n": N},
        "sensors": sensors,
        "allocation": {"rates": "equal", "mean_rate": RATE},
        "fusion": fusion,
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


def known_support_mse(support, m):
    """Of the linear estimate, averaged over matrices."""
    random = np.random.default_rng(0)
    grams = (a.T @ a for a in random.normal(0, m**-0.5, (300, m, support)))
    return np.mean([np.trace(np.linalg.inv(gram / NOISE + np.eye(support))) for gram in grams]) / N


def round_seconds(count, extra, repeats):
    """From two runs that differ only in their number of rounds."""

    def seconds(rounds):
        result = csnet.run(network(count, finish=False, tolerance=0, max_rounds=rounds, local_steps=1))
        assert result.rounds == rounds
        return result.seconds

    return statistics.median(seconds(1 + extra) - seconds(1) for _ in range(repeats)) / extra


def rows():
    with csnet.session() as backend:
        result, peak = with_peak_memory(lambda: csnet.run(network(10_000)))
        bound = known_support_mse(np.count_nonzero(result.signals[0]), round(RATE * N))
        ours = f"{duration(result.seconds)}, {peak / 1e9:.1f} GB, MSE {result.mse.mean():.3g}"
        other, ratio = (
            f"known-support estimate: MSE {bound:.3g}",
            f"{result.mse.mean() / bound:.3f} of its MSE",
        )
        yield Row("K = 10,000, n = 1000 on Ray", ours, other, ratio, "8 GB; 1.1")

        large, small = round_seconds(10_000, 40, 1) / 10_000, round_seconds(100, 40, 5) / 100
        other = f"K = 100: {small * 1e6:.1f} µs"
        yield Row(
            "One sensor's round, K = 10,000",
            f"{large * 1e6:.1f} µs",
            other,
            f"{large / small:.2f} of its time",
            "1.5",
        )

        def on_one_thread():
            previous = use_threads(1)
            csnet.run(network(1000), backend="local")
            use_threads(previous)

        timed = race({"ray": lambda: csnet.run(network(1000), workers=2), "one": on_one_thread}, 21)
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
