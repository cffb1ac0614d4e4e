"""Public recordings: the error for a budget, and the bytes for an error. They are not part of the project."""

from pathlib import Path

import numpy as np
import pandas as pd
import zfpy
from pysz import sz, szConfig, szErrorBoundMode
from scipy import fft

import csnet
from benchmarks.timing import Row
from sensors.gaps import without_gaps

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
WINDOW, LENGTH, FRAMING = 512, 8192, 10
MIXED_UNITS = ["imu_walk", "office_occupancy", "weather_montreal"]


def recordings():
    ecg = pd.read_csv(DATA / "ecg_ptb_s0010.csv", index_col=0).drop(columns=["iii", "avr", "avl", "avf"])
    yield "ecg", ecg.to_numpy().T
    yield "intel", pd.read_csv(DATA / "intel_lab_temperature.csv", index_col=0).to_numpy().T
    for path in sorted((DATA / "recordings").glob("*.npy")):
        values = np.load(path)[:, :LENGTH].astype(float)
        values = values[:, : values.shape[1] // (2 * WINDOW) * 2 * WINDOW]
        yield (
            path.stem,
            values / (np.nanstd(values, axis=1, keepdims=True) if path.stem in MIXED_UNITS else 1),
        )


def halves(values):
    """Each as (windows, sensors, samples)."""
    return np.split(values.reshape(len(values), -1, WINDOW).swapaxes(0, 1), 2)


def bridged(windows):
    return np.array([without_gaps(window) for window in windows])


def strongest_error(values, rate):
    """Of sending each sensor's DCT coefficients that were largest in training."""
    training, rest = halves(values)
    power = np.square(fft.dct(bridged(training), norm="ortho")).mean(axis=0)
    power[:, 0] = np.inf
    kept = (-power).argsort(axis=1).argsort(axis=1) < int(rate * WINDOW)
    return np.nansum(np.square(fft.idct(fft.dct(bridged(rest), norm="ortho") * kept, norm="ortho") - rest))


def plain_dct(row, step):
    """A dead zone, and exponential Golomb codes of each run of zeros and the level after it."""
    coefficients = fft.dct(row, norm="ortho")
    levels = np.sign(coefficients) * np.floor(np.abs(coefficients) / step + 1 / 3)
    places = np.flatnonzero(levels)
    numbers = np.append(np.diff(places, prepend=-1), np.abs(levels[places]))
    bits = (2 * np.floor(np.log2(numbers)) + 1).sum() + len(places)
    return FRAMING + np.ceil(bits / 8), fft.idct(levels * step, norm="ortho")


def sz3(row, bound):
    config = szConfig()
    config.errorBoundMode, config.absErrorBound = szErrorBoundMode.ABS, bound
    packed = sz.compress(np.float32(row), config)[0]
    return len(packed), sz.decompress(packed, np.float32, row.shape)[0]


def zfp(row, bound):
    packed = zfpy.compress_numpy(np.float32(row), tolerance=bound)
    return len(packed), zfpy.decompress_numpy(packed)


def bytes_at(coder, windows, rmse):
    """At this RMSE over all windows: by bisection, and then between the two nearest settings."""
    rows = windows.reshape(-1, WINDOW)
    rows = rows[~np.isnan(rows).all(axis=1)]
    points, low, high = [], rmse / 4, 500 * rmse
    for _ in range(10):
        sizes, back = zip(*(coder(row, (low * high) ** 0.5) for row in without_gaps(rows)), strict=True)
        points.append((np.sqrt(np.nanmean(np.square(back - rows))), sum(sizes)))
        low, high = ((low * high) ** 0.5, high) if points[-1][0] < rmse else (low, (low * high) ** 0.5)
    return np.interp(
        np.log(rmse), np.log([error for error, _ in sorted(points)]), [size for _, size in sorted(points)]
    )


def run(values, **keys):
    return csnet.run({"signal": {"file": values, "window": WINDOW}, **keys}, backend="local")


def errors(name, values):
    results = [run(values, allocation={"mean_rate": rate}) for rate in (0.1, 0.2)]
    ours, lines = ([getattr(own, key) for own in results] for key in ("nmse_db", "spline_nmse_db"))
    alone = [
        10 * np.log10(strongest_error(values, rate) / results[0].totals.energy.sum()) for rate in (0.1, 0.2)
    ]
    sent = np.s_[:, results[0].training :]
    misses = np.abs(results[0].estimates - values)[sent] - 2 * results[0].std[sent]
    ours_text, alone_text, lines_text = (
        " / ".join(f"{db:.1f}" for db in own) for own in (ours, alone, lines)
    )
    return Row(
        f"{name} at rates 0.1 / 0.2",
        f"{ours_text} dB; {np.mean(misses[~np.isnan(misses)] <= 0):.0%} within two deviations",
        f"strongest coefficients: {alone_text} dB; interpolation: {lines_text} dB",
        " / ".join(f"{gain:.1f}" for gain in np.subtract(alone, ours)) + " dB ahead of the first",
    )


def sizes(name, values):
    training, rest = halves(values)
    target = (
        float(np.nanmean(bridged(training).var(axis=2)) + np.nanmean(bridged(rest).var(axis=2))) ** 0.5 / 14
    )
    ways = [run(values, sensors={"encoder": way}, target_rmse=target) for way in ("transform", "delta")]
    best = min(ways, key=lambda way: way.bytes)
    rmse = float(np.sqrt(best.totals.error.sum() / best.totals.samples.sum()))
    others = [bytes_at(coder, rest, rmse) for coder in (plain_dct, sz3, zfp)]
    return Row(
        f"{name} coded to {best.nmse_db:.0f} dB",
        f"{best.plan.matrix}: {best.bytes:,.0f} B",
        "plain DCT: {:,.0f} B; SZ3: {:,.0f} B; ZFP: {:,.0f} B".format(*others),
        " / ".join(f"{best.bytes / other:.2f}" for other in others) + " of the bytes",
        "1.05 / 0.5 / 0.5",
    )


def rows():
    for row in (errors, sizes) if DATA.is_dir() else ():
        yield from (row(*recording) for recording in recordings())
