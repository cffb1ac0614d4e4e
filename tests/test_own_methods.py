"""Users' own decoders and denoisers, and priors with means."""

from functools import partial

import numpy as np
import pytest
from cases import nmse_db, problem, run, scenario, waves
from scipy.sparse.linalg import LinearOperator, lsqr
from test_commands import csnet_command, strict  # noqa: F401

import csnet

BASE = scenario(trials=3, signal__n=300, sensors__noise_variance=1e-4, allocation__rates=[0.5, 0.45])
THRESHOLD = csnet.theory.minimax_threshold(0.1)
BINARY = csnet.BernoulliGaussian(0.1, variance=0, mean=1)


def our_omp(data):
    return csnet.reconstruct(data.dense(), data.measurements, "omp", data.prior, data.noise_variance).signals


def soft(pseudo, variance):
    return np.sign(pseudo) * np.maximum(abs(pseudo) - THRESHOLD * variance[:, None] ** 0.5, 0)


class SoftWithDerivative:
    def __call__(self, pseudo, variance):
        return soft(pseudo, variance)

    def derivative(self, pseudo, variance):
        return soft(pseudo, variance) != 0


def test_own_methods_get_the_same_trials_as_ours():
    uniform = scenario(BASE, signal__n=200, sensors__count=2)
    decoders = {"omp": "omp", "mine": our_omp, "soft": "soft-threshold"}
    trials = csnet.compare(uniform, None, decoders, [SoftWithDerivative, soft], backend="local").trials
    errors = {label: rows["nmse_db"].to_numpy() for label, rows in trials.groupby("decoder")}
    assert errors["mine"] == pytest.approx(errors["omp"], abs=1e-6)
    assert errors["SoftWithDerivative (denoiser)"] == pytest.approx(errors["soft"], abs=0.01)
    assert errors["soft (denoiser)"] == pytest.approx(errors["soft"], abs=1)
    assert trials["nmse_db"].max() < -18


def test_a_sweep_over_own_methods():
    for key, own in (("fusion.decoder", our_omp), ("fusion.denoiser", soft)):
        table = csnet.sweep(
            scenario(BASE, fusion__schedule="type2"), {key: [None, own]}, backend="local"
        ).table
        assert table["mean_nmse_db"][0] < table["mean_nmse_db"][1] < -20


def test_a_decoder_sees_operators_and_no_truth_and_may_change_what_it_gets():
    def least_norm(data):
        assert all(isinstance(a, LinearOperator) for a in data.matrices)
        assert data.received.support is None
        assert data.noise_variance.tolist() == [1e-4] * 2
        signals = [lsqr(a, y)[0] for a, y in zip(data.matrices, data.measurements, strict=True)]
        for array in (*data.dense(), *data.measurements):
            array[:] = 0
        return signals

    assert run(BASE, fusion__decoder=least_norm).nmse_db == pytest.approx(10 * np.log10(1 - 0.475), abs=0.5)


def test_a_decoder_gets_learned_statistics_where_none_are_given():
    matrices, measurements, signals = problem()
    assert nmse_db(csnet.reconstruct(matrices, measurements, our_omp).signals, signals) < -30


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
@pytest.mark.parametrize("shape", [None, lambda a: (a > 0) / 7])
@pytest.mark.sampled
def test_a_denoiser_in_reconstruct(shape, scale):
    matrices, measurements, signals = problem(shape=shape)
    found = csnet.reconstruct(matrices, measurements * scale, denoiser=soft)
    assert found.status == "converged"
    ours = nmse_db(csnet.reconstruct(matrices, measurements, "soft-threshold").signals, signals)
    assert nmse_db(found.signals / scale, signals) < ours + 1 < -20


def test_a_denoiser_has_one_variance_even_where_the_columns_differ():
    """So soft thresholding ends at the plain LASSO's solution, not at that of unit columns."""
    (a,), (y,), _ = problem(sensors=1, shape=lambda a: a * np.geomspace(0.5, 2, 400))
    (x,) = csnet.reconstruct(a, y, denoiser=SoftWithDerivative, noise_variance=1e-4, tolerance=0).signals
    pulls = (y - a @ x) @ a
    assert pulls[x != 0] / abs(pulls).max() == pytest.approx(
        np.sign(x[x != 0]), abs=0.05
    )  # unit columns would give 0.25
    assert 40 < np.count_nonzero(x) < 200


def test_a_denoiser_that_uses_the_shared_support_needs_fewer_measurements():
    def joint(pseudo, variance):
        return pseudo * np.maximum(1 - 10 / (pseudo**2 / variance[:, None]).sum(axis=0), 0)

    few = scenario(BASE, signal__n=1000, allocation__rates=[0.24] * 6)
    assert run(few, fusion__denoiser=joint).nmse_db < -25 < -15 < run(few, fusion__denoiser=soft).nmse_db


@pytest.mark.parametrize("changes", [{"fusion__decoder": our_omp}, {"fusion__denoiser": soft}])
def test_own_methods_on_a_recording(changes):
    recording = scenario(signal__file=waves(), signal__window=128, allocation__mean_rate=0.4)
    assert run(recording, **changes).nmse_db < -5


@pytest.mark.parametrize("key", ["decoder", "denoiser"])
@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (np.zeros(300), r"should have shape \(2, 300\), not \(300,\)"),
        (np.full((2, 300), np.nan), "NaN"),
        (np.zeros((2, 300), complex), "complex"),
        (None, "expected numbers"),
    ],
)
def test_a_wrong_answer_gets_one_line(key, answer, cause):
    with pytest.raises(csnet.InputError, match=f"the {key}'s answer: .*{cause}"):
        run(BASE, **{f"fusion__{key}": lambda *_: answer})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (
            {"fusion__denoiser": soft, "fusion__decoder": "omp"},
            "fusion.denoiser: does not apply to the decoder omp",
        ),
        ({"fusion__denoiser": soft, "link__mode": "message-passing"}, "only 'upload' will do"),
        ({"fusion__decoder": our_omp, "fusion__damping": 0.5}, "does not apply to the decoder our_omp"),
        ({"fusion__decoder": "absent:decoder"}, "cannot load absent:decoder"),
        ({"fusion__decoder": "math:pi"}, "should be a function"),
        ({"fusion__decoder": soft}, "soft should be a function of one argument"),
        ({"fusion__denoiser": "string:Template"}, "a class that needs no argument"),
        ({"fusion__denoiser": "soft"}, "module:name"),
    ],
)
def test_mistakes_are_named(changes, cause):
    with pytest.raises(csnet.InputError, match=cause):
        run(BASE, **changes)


@pytest.mark.slow
def test_by_name_from_the_command_line_and_in_saved_files(csnet_command, tmp_path):  # noqa: F811
    small = ["noisy", "--set", "signal.n=300", "--set", "allocation.budget=1", "--set", "trials=2"]
    own = ["--decoder", "joint,test_own_methods:our_omp", "--denoiser", "test_own_methods:soft"]
    table = strict(csnet_command("compare", *small, *own, "--backend", "local", "--json", "--out", "a")[1])[
        "table"
    ]
    assert [row["mean_nmse_db"] < -20 for row in table] == [True] * 3
    assert "--denoiser test_own_methods:soft" in (tmp_path / "a" / "report.html").read_text()
    first = csnet.run(scenario(BASE, fusion__denoiser=soft), backend="local", out="b")
    assert run("b/scenario.toml").nmse_db == csnet.load("b").nmse_db == first.nmse_db
    csnet.fit(scenario(BASE, fusion__decoder=our_omp)).save("model.npz")
    model = csnet.load("model.npz")
    assert nmse_db(model.decode(model.encode(first.signals)).signals, first.signals) < -25


@pytest.mark.slow
def test_the_plan_for_binary_signals_holds_and_their_phase_transition_is_as_predicted():
    result = run(trials=100, signal__prior=BINARY, sensors__count=1)
    assert set(result.signals.ravel()) == {0, 1}
    assert result.success_rate >= 0.92
    on_the_edge = run(trials=100, signal__prior=BINARY, sensors__count=1, allocation__finite_size=False)
    assert 0.25 < on_the_edge.success_rate < 0.75


@pytest.mark.parametrize("decoder", ["joint", "individual", "oracle"])
def test_a_prior_with_a_mean_meets_state_evolution(decoder):
    positive = csnet.BernoulliGaussian(0.1, 0.1, correlation=0.5, mean=[1, 2])
    base = scenario(trials=5, signal__n=3000, signal__prior=positive, sensors__noise_variance=0.004)
    result = run(base, allocation__rates=[0.3, 0.3], fusion__decoder=decoder)
    assert result.mse == pytest.approx(
        result.plan.predicted_mse, rel=0.2 if decoder == "individual" else 0.12
    )


def test_means_are_learned_and_saved(tmp_path):
    matrices = problem(m=100)[0]
    signals = np.tile(3.0 * (problem()[2][0] != 0), (3, 1))
    found = csnet.reconstruct(matrices, np.einsum("kmn,kn->km", matrices, signals), prior=BINARY, learn=True)
    assert nmse_db(found.signals, signals) < -60
    found.prior.save(tmp_path / "prior.npz")
    assert csnet.GaussianMixture.load(tmp_path / "prior.npz").means == pytest.approx(3, rel=1e-3)


def scaled(data, gain=1.0):
    return gain * our_omp(data)


def test_cells_that_differ_only_inside_a_function_are_never_taken_for_each_other(tmp_path):
    def sweep(*decoders, **options):
        return csnet.sweep(
            scenario(BASE, trials=1), {"fusion.decoder": decoders}, backend="local", **options
        ).table

    for pair in (
        [partial(scaled, gain=1), partial(scaled, gain=0.5)],
        [lambda d: scaled(d), lambda d: scaled(d) / 2],
    ):
        first, second = sweep(*pair)["mean_nmse_db"]
        assert first < -25
        assert second == pytest.approx(-6, abs=0.2)
    assert sweep(partial(scaled, gain=1), out=tmp_path)["fusion.decoder"][0] == "scaled(gain=1)"
    sweep(partial(scaled, gain=1), partial(scaled, gain=2), out=tmp_path)
    assert len((tmp_path / "trials.jsonl").read_text().splitlines()) == 3
    with pytest.raises(csnet.InputError, match="another experiment"):
        sweep(partial(scaled, gain=1), partial(scaled, gain=3), out=tmp_path)


@pytest.mark.parametrize("denoiser", [SoftWithDerivative(), partial(soft), lambda pseudo, variance: pseudo])
def test_a_model_is_not_saved_with_code_that_its_name_would_not_bring_back(denoiser, tmp_path):
    with pytest.raises(csnet.InputError, match="saved by its name"):
        csnet.fit(scenario(BASE, fusion__denoiser=denoiser)).save(tmp_path / "model.npz")
