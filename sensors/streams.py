"""Random streams that depend on what is drawn, never on where it is drawn."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    SUPPORT = 0
    AMPLITUDES = 1
    MATRIX = 2
    NOISE = 3
    LINK = 4
    BASELINE = 5


@dataclass(frozen=True)
class Streams:
    """The streams of one window of one trial."""

    seed: int
    trial: int = 0
    window: int = 0

    def of(self, purpose: Purpose, index: int = 0) -> np.random.Generator:
        """The stream for a purpose and, where it has one each, a sensor or a round."""
        # The words that SeedSequence would make of a seed and a spawn key, which it does far more slowly.
        words = self.seed % 2**32, self.seed >> 32, 0, 0, self.trial, self.window, purpose, index
        return np.random.Generator(np.random.SFC64(np.array(words, np.uint32)))
