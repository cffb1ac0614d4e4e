"""A node's coder, written from docs/node-coders.md alone. It must import nothing of ours."""

import json
from math import floor, log2

import numpy as np
from manual_encoder import word


class Writer:
    """With whole numbers of any size, so that there is no carry to pass on."""

    def __init__(self):
        self.low, self.width, self.length = 0, 2**32, 4

    def bit(self, value, p=0.5):
        z = self.width * floor(1.3 + 65533 * (1 - p)) >> 16
        self.low, self.width = (self.low + z, self.width - z) if value else (self.low, z)
        while self.width < 2**24:
            self.low, self.width, self.length = self.low * 256, self.width * 256, self.length + 1

    def digits(self, value, count):
        for place in reversed(range(count)):
            self.bit(value >> place & 1)

    def golomb(self, value, order):
        while value >= 2**order:
            self.bit(1)
            value, order = value - 2**order, order + 1
        self.bit(0)
        self.digits(value, order)

    def sign(self, value):
        if value:
            self.bit(value < 0)

    def magnitude(self, value, mu):
        r = max(floor(log2(0.97 * mu)), 0)
        for j in range(12):
            more = 20 * ((mu + 0.5) / 2**r - 0.5) + j
            self.bit(value >> r > j, more / (more + 20))
            if value >> r == j:
                return self.digits(value, r)
        return self.golomb(value - 12 * 2**r, r + 2)

    def bytes(self):
        unit = next(256**j for j in (4, 3) if -self.low % 256**j < self.width)
        return (self.low + -self.low % unit).to_bytes(self.length).rstrip(b"\0")


def varint(value):
    return bytes([value]) if value < 128 else bytes([value % 128 + 128]) + varint(value // 128)


def packets(model_path, k, position, c, e, q, gaps=()):
    """The payloads for step code `c`, error code `e` and the whole numbers `q`. `gaps` are (start, stop)."""
    with np.load(model_path) as file:
        arrays = dict(file)
    facts, n, out = json.loads(str(arrays["facts"])), len(q), Writer()
    usual = arrays["coder.sizes"][k] / (arrays["coder.resolution"][k] * 2 ** (c / 8))
    out.golomb(abs(change := c - int(arrays["coder.codes"][k])), 2)
    out.sign(change)
    out.golomb(e, 1)
    out.golomb(last := max(i for i in range(n) if q[i] or not i), max(floor(log2(n)) - 4, 0))
    sums = [(0, 0)] * 3
    for i in range(last + 1):
        mu = usual[i]
        for (a, b), w in zip(sums, (1.5, 3, 6), strict=True):
            mu = usual[i] * (a + w * mu) / (b + w * usual[i])
        out.magnitude(abs(q[i]), min(max(mu, 1e-4), 1e14))
        out.sign(q[i])
        if i:
            sums = [
                (d * (a + abs(q[i])), d * (b + usual[i]))
                for (a, b), d in zip(sums, (1, 0.92, 0.55), strict=True)
            ]
    runs = [len(gaps), *np.diff([0, *np.ravel(gaps)]).tolist()] if gaps else []
    message, found = b"".join(map(varint, runs)) + out.bytes(), []
    while message or not found:
        head = varint(position if position % n else position // n) + (varint(len(found)) if found else b"")
        room = (facts["payload"] or 10**9) - 3 - len(head)
        body, message = head + message[:room], message[room:]
        flags = bool(position % n) + 2 * bool(gaps) + 4 * bool(found) + 8 * bool(message)
        tag = word(word(word(facts["identity"], k), position), 3 + len(body)) >> 48
        found.append(bytes([48 + flags]) + tag.to_bytes(2) + body)
    return found
