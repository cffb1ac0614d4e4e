"""How sensors iterate: the variants of a round."""

from dataclasses import dataclass

from sensors.arrays import Floats
from sensors.denoisers.bayes import Bayes
from sensors.denoisers.individual import Individual
from sensors.denoisers.learning import LearningBayes
from sensors.denoisers.protocol import Denoiser
from sensors.denoisers.thresholds import SoftThreshold
from sensors.priors import Cells, GaussianMixture
from sensors.steps.amp import AmpStep
from sensors.steps.protocol import Acquisition, Step
from sensors.steps.vamp import VampStep


@dataclass(frozen=True, eq=False)
class Method:
    decoder: str = "joint"
    step: str = "amp"
    damping: float = 0.85
    finish: bool = True
    learn: bool = False
    shared_matrix: bool = False
    jitter: float = 1e-9  # the share of a signal's power to which quantised messages blur what sensors share
    tolerance: float = 1e-3  # a sensor is at rest once its squared change is this share of its own error
    max_rounds: int = 500
    target: float = 1e-4  # the NMSE at which the lead's solo rounds end
    thresholds: Floats | None = None  # of the thresholding decoders, one a band

    @property
    def pools(self) -> bool:
        """Whether the belief is a posterior on the support."""
        return self.decoder in ("joint", "sequential")

    def denoiser(self, prior: GaussianMixture, cells: Cells) -> Denoiser:
        if self.thresholds is not None:
            return SoftThreshold(self.thresholds, cells, joint=self.decoder == "group-threshold")
        if self.decoder == "individual":
            return Individual(prior, cells)
        return LearningBayes(prior, cells, self.jitter) if self.learn else Bayes(prior, cells)

    def linear_step(self, data: Acquisition, prior: GaussianMixture, floor: Floats) -> Step:
        if self.step == "vamp":
            return VampStep(data, prior, floor, self.damping)
        return AmpStep(data, floor, self.damping)
