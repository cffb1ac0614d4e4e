"""The decoders' names, and the options that each takes. Importing this loads no numerical library."""

OPTIONS: dict[str, tuple[str, ...]] = {
    "omp": ("nonzeros",),
    "subspace-pursuit": ("nonzeros",),
    "cosamp": ("nonzeros",),
    "somp": ("nonzeros",),
    "basis-pursuit": (),
    "lasso": ("penalty", "nonnegative"),
    "elastic-net": ("penalty", "ridge", "nonnegative"),
    "group-lasso": ("penalty",),
    "oracle": (),
    "adaptive-pursuit": ("penalty", "ridge", "nonnegative", "probabilities", "sigma"),
}
