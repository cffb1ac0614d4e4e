"""A node's encoder, written from docs/packets.md alone. It must import nothing of ours."""

import json
from math import ceil, floor, log2, sqrt
from statistics import NormalDist

import numpy as np
import pywt
from scipy.fft import dct, dctn, idctn


def word(key, j):
    z = (key + (j + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def draw(kind, key, k, m, n):
    """The matrix, and the times at which the mean is taken."""

    def order(first):
        return sorted(range(n), key=lambda i: word(key, first + i))

    if kind in ("gaussian", "rademacher"):
        u = [word(key, a * ceil(n / 4) + i // 4) >> 16 * (i % 4) & 65535 for a, i in np.ndindex(m, n)]
        z = np.reshape([NormalDist().inv_cdf((each + 0.5) / 65536) for each in u], (m, n))
        return (np.round(4096 * z) / 4096 if kind == "gaussian" else np.sign(z)) / sqrt(m), range(n)
    if kind == "sparse-binary":
        d, matrix = max(min(8, m // 4), 1), np.zeros((m, n))
        for i, j in np.ndindex(n, d):
            low, high = j * m // d, (j + 1) * m // d
            matrix[low + word(key, i * d + j) % (high - low), i] += 1 / sqrt(d)
        return matrix, range(n)
    f = (0.5 + 0.6180339887498949 * k) % 1
    times = [floor((a + f) * n / m) for a in range(m)] if kind == "staggered" else sorted(order(0)[:m])
    if kind == "dct":
        signs = np.array([[1 if word(key, 2 * n + i) >> 63 else -1] for i in range(n)])
        return sqrt(n / m) * dct(signs * np.eye(n)[order(n)], norm="ortho", axis=0)[times], range(n)
    return sqrt(n / m) * np.eye(n)[times], times


def coupled(key, m, n, blocks, reach, forward, seed, _):
    sizes, matrix = [seed, *[1] * (blocks - 1), 0.25], np.zeros((m, n))
    firsts = [round(m * sum(sizes[:r]) / sum(sizes)) for r in range(blocks + 2)]
    weights = np.array(
        [
            [1 if r - reach <= c <= r else forward * (c == r + 1) for c in range(blocks)]
            for r in range(blocks + 1)
        ]
    )
    for c in range(blocks):
        columns = range(c * n // blocks, (c + 1) * n // blocks)
        signs = [1.0 if word(key, n + i) >> 63 else -1.0 for i in columns]
        values = dct(np.diag(signs), norm="ortho", axis=0)
        order = iter(sorted(range(len(columns)), key=lambda j: word(key, columns[0] + j)))
        for r in np.flatnonzero(weights[:, c]):
            for a in range(firsts[r], firsts[r + 1]):
                matrix[a, columns] = sqrt(weights[r, c] / weights[r].sum() * n / m) * values[next(order)]
    return matrix, range(n)


def weigh(x, basis, gains, edges):
    """Steps 2 to 4: the weighted coefficients, and their inverse transform."""
    weights = np.repeat(gains, np.diff(edges))
    if basis == "dct":
        f = np.sqrt(
            sum((i * max(x.shape) / x.shape[axis]) ** 2 for axis, i in enumerate(np.indices(x.shape)))
        )
        bands = np.where(f == 0, 0, np.floor(2 * np.log2(np.maximum(f, 2))))
        order, c = np.argsort(bands.ravel(), kind="stable"), dctn(x, norm="ortho").ravel()
        c[order] *= weights
        return c[order], idctn(c.reshape(x.shape), norm="ortho").ravel()
    levels = pywt.wavedecn(x, basis, "periodization", (len(gains) - 1) // (2**x.ndim - 1))
    c, *layout = pywt.ravel_coeffs(levels)
    levels = pywt.unravel_coeffs(c * weights, *layout)
    return c * weights, pywt.waverecn(levels, basis, "periodization").ravel()


def measure(facts, arrays, x, k, position):
    """The measurements; a list that holds the mean's if one is sent; the rest's norm; the errors' weights."""
    n, p, basis, synthetic = x.size, arrays["plan.power"][k], facts["basis"], not arrays["offsets"].size
    kind = None if "matrix" in arrays else facts["matrix"]
    samples = kind in ("subsample", "staggered")
    m = int(arrays["plan.measurements"][k]) - (not synthetic and not samples)
    if kind == "coefficients":
        x, chosen = x - arrays["offsets"][k, 0], arrays["plan.chosen"][k]
        gains = np.sqrt(p * arrays["plan.column_power"] * n / m)
        c = dct(x - x.mean(), norm="ortho")
        y = (c * np.repeat(gains, np.diff(arrays["prior.edges"])))[chosen]
        powers = np.repeat(arrays["plan.column_power"], np.diff(arrays["prior.edges"]))[chosen]
        weights = [1 / power if power else 0 for power in powers]
        return y, [x.mean() * sqrt(n) * gains[1]], np.linalg.norm(c[~chosen]), weights
    if kind is None:
        matrix, times = arrays["matrix"][:m] * sqrt(n / np.square(arrays["matrix"][:m]).sum()), range(n)
    else:
        w, drawer = -(-position // facts["shape"][0]), 0 if facts["shared_matrix"] else k
        key, design = word(word(word(facts["seed"], 0), w), drawer), facts["plan.coupling"]
        matrix, times = coupled(key, m, n, *design) if design else draw(kind, key, drawer, m, n)
    gains, edges = np.sqrt(p * arrays["plan.column_power"]), arrays["prior.edges"]
    if synthetic:
        c = x * np.repeat(np.resize(gains, len(edges) - 1), np.diff(edges))
        return matrix @ (idctn(c, norm="ortho") if basis == "dct" else c), [], None, 1
    x = x - arrays["offsets"][k, 0]
    mean = x.ravel()[times].mean()
    if basis == "dictionary":
        v = (x - mean).ravel() * sqrt(p)
    else:
        v = weigh(x - mean, basis, gains, edges)[kind != "gaussian"]
    return matrix @ v, [mean * sqrt(n * p if samples else n * p * n / m)], None, 1


def code(value, step, width):
    return min(max(floor(value / step) + 2 ** (width - 1), 0), 2**width - 1)


def pack(tag, position, y, means, rest, weights, b, limit):
    def holding(value):
        return max(ceil(8 * log2(value)) + 1024, 1) if value else 0

    def step_of(e):
        return 2 ** ((e - 1024) / 8 + 1 - b)

    def error(e):
        middles = [(code(each, step_of(e), b) - 2 ** (b - 1) + 0.5) * step_of(e) for each in y]
        return sum(np.multiply(weights, (y - middles) ** 2))

    h = 16 if rest is None else 8
    least = holding(max(sum(np.abs(means)) / 2**h, (rest or 0) / 2**30))
    e = max(holding(max(np.abs(y))), least)
    if e and b <= 4:
        e = min(range(e, max(e - 40, least - 1, 0), -1), key=error)
    extra, parts = len(means) * (b + 16), 1
    if limit and 8 + ceil((len(y) * b + extra) / 8) > limit:
        parts = ceil(len(y) / ((8 * (limit - 10) - extra) // b))
    for j in range(parts):
        text = f"{2:04b}{tag:016b}{position:033b}{e:011b}" + f"{j:016b}" * (parts > 1)
        text += "".join(f"{code(y0, step_of(e), b + h):0{b + h}b}" for y0 in means)
        if rest is not None:
            text += f"{max(round(4 * log2(rest) - (e - 1024) / 2) + 128, 0) if rest else 0:08b}"
        text += "".join(f"{code(each, step_of(e), b):0{b}b}" for each in y[j::parts])
        text += "0" * (-len(text) % 8)
        yield int(text, 2).to_bytes(len(text) // 8, "big")


def encode(model_path, samples, start=0):
    """(Name, payload) for each window and sensor of (sensors, samples), or of (sensors, rows, width)."""
    with np.load(model_path) as file:
        arrays = dict(file)
    facts, samples = json.loads(str(arrays["facts"])), np.asarray(samples, float)
    length, packets = facts["shape"][0], []
    last = samples.shape[1] - length
    for first in [*range(0, last, length), last]:
        for k, name in enumerate(facts["plan.names"]):
            position = start + first
            measured = measure(facts, arrays, samples[k, first : first + length], k, position)
            tag = word(word(facts["identity"], k), position) >> 48
            b = int(arrays["plan.bits"][k]) if "plan.bits" in arrays else 32
            packets += [(name, part) for part in pack(tag, position, *measured, b, facts["payload"])]
    return packets
