"""The decoders' names. No other code knows them."""

from fusion.decoders.adaptive_pursuit import AdaptivePursuit
from fusion.decoders.base import Decoder
from fusion.decoders.basis_pursuit import BasisPursuit
from fusion.decoders.convex import ElasticNet, GroupLasso, Lasso
from fusion.decoders.message_passing import GroupThresholding, Individual, Joint, Sequential, SoftThresholding
from fusion.decoders.omp import Omp, Somp
from fusion.decoders.oracle import Oracle
from fusion.decoders.pruning import Cosamp, SubspacePursuit

DECODERS: dict[str, type[Decoder]] = {
    "joint": Joint,
    "individual": Individual,
    "sequential": Sequential,
    "soft-threshold": SoftThresholding,
    "group-threshold": GroupThresholding,
    "omp": Omp,
    "subspace-pursuit": SubspacePursuit,
    "cosamp": Cosamp,
    "somp": Somp,
    "basis-pursuit": BasisPursuit,
    "lasso": Lasso,
    "elastic-net": ElasticNet,
    "group-lasso": GroupLasso,
    "oracle": Oracle,
    "adaptive-pursuit": AdaptivePursuit,
}
DEFAULT = next(iter(DECODERS))
