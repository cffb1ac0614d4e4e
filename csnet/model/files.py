"""A model's parts as named arrays, and back. docs/packets.md lists them."""

import json
from typing import Any

import numpy as np

from csnet.results.plans import Plan
from csnet.scenario.files import keys_of, storable
from csnet.scenario.schema import Scenario
from fusion.dictionaries.basis import DictionaryBasis
from fusion.recordings.profile import Profile
from sensors.archives import titled, under
from sensors.bases import named_basis
from sensors.coders.coders import CODERS
from sensors.operators.ensemble import Ensemble
from sensors.priors.mixture import GaussianMixture

FORMAT = 5
FACTS = "known", "seed", "bits", "payload", "sample_seconds", "reading", "identity"


def arrays_of(model: Any) -> dict[str, Any]:
    ensemble, basis = model.ensemble, model.ensemble.basis
    parts = {name: getattr(model, name) for name in (*FACTS, "offsets")} | {
        "shape": ensemble.shape,
        "matrix": ensemble.kind if isinstance(ensemble.kind, np.ndarray) else ensemble.name,
        "shared_matrix": ensemble.shared,
        "basis": basis and basis.name,
        "atoms": getattr(basis, "atoms", None),
        "fusion": storable(keys_of(model.fusion, defaults=False)),
    }
    for title in ("plan", "prior", "profile", "coder"):
        parts |= titled(title, getattr(model, title))
    arrays = {name: parts.pop(name) for name in list(parts) if isinstance(parts[name], np.ndarray)}
    return arrays | {"format": FORMAT, "facts": json.dumps(parts)}


def parts_of(stored: Any) -> dict[str, Any]:
    parts = {"reading": {}} | json.loads(stored["facts"].item()) | dict(stored)
    if stored["format"] == 1:  # all sensors had the same bits, and packets no limit
        bits = parts["bits"] and np.full(len(parts["plan.names"]), parts["bits"])
        parts = {"plan.bits": bits, "payload": None} | parts
    plan, prior, profile, coder = (under(title, parts) for title in ("plan", "prior", "profile", "coder"))
    shape, name = tuple(parts["shape"]), parts["basis"]
    basis = DictionaryBasis(parts["atoms"]) if "atoms" in stored else name and named_basis(name, shape)
    return {name: parts[name] for name in (*FACTS, "offsets")} | {
        "plan": Plan.restored(plan),
        "prior": GaussianMixture(**prior).mixture(len(plan["names"]), int(prior["edges"][-1])),
        "ensemble": Ensemble(parts["matrix"], shape, basis, parts["shared_matrix"]),
        "profile": Profile(**profile) if profile else None,
        "coder": CODERS[plan["matrix"]](**coder) if coder else None,
        "fusion": Scenario(fusion=parts["fusion"]).fusion,
    }
