"""Figures 4.6, 5.15 and 5.17 of the thesis, on text and shapes drawn here and on Matplotlib's photograph."""

import itertools

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray

import csnet
from scenarios.script import Script, launch, panels

Picture = NDArray[np.floating]  # (sensors, height, width)

TEXT = """Every sensor takes a few
random measurements of
its own signal. Together
they find the support that
all of them share, and
then each one solves for
its own amplitudes."""


def show(axes: Axes, picture: Picture, title: str, white: float | None = None) -> None:
    axes.imshow(
        np.moveaxis(np.clip(picture / (white or 1), 0, 1), 0, -1).squeeze(), cmap="gray", vmin=0, vmax=1
    )
    axes.set_title(title, size=10)
    axes.set_axis_off()


def page(size: int) -> Picture:
    """Dark text on unevenly lit paper."""
    figure = Figure(figsize=(2, 2), dpi=size / 2)
    figure.text(0.5, 0.5, TEXT, ha="center", va="center", size=9.5, linespacing=1.7)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    paper = np.asarray(canvas.buffer_rgba())[None, :, :, 0] / 255  # type: ignore[no-untyped-call]
    picture: Picture = (0.3 + 0.7 * paper) * np.linspace(0.6, 0.95, size)
    return picture


def shapes(size: int) -> Picture:
    """Two pictures of the same four shapes in different greys. They cover 43% of a black ground."""
    y, x = (np.mgrid[:size, :size] + 0.5) / size
    masks = [
        np.hypot(x - 0.26, y - 0.26) < 0.2,
        np.maximum(abs(x - 0.74), abs(y - 0.26)) < 0.18,
        (y < 0.94) & (2 * abs(x - 0.26) < y - 0.54),
        abs(x - 0.74) + abs(y - 0.74) < 0.218,
    ]
    return np.tensordot([[1.0, 0.3, 0.55, 0.8], [0.4, 0.9, 1.0, 0.25]], masks, axes=1)


def contour_power(script: Script) -> None:
    original, rows = page(script.pick(256, 64)), []
    figure, (first, *others) = panels(1, 4, size=(3.2, 3.5))
    show(first, original, "Original")
    for axes, power in zip(others, ("uniform", "contour", "minimax"), strict=True):
        scenario = csnet.Scenario(
            signal={"file": original, "prior": "fitted"},
            sensors={"snr_db": 20},
            allocation={"rates": [0.5], "column_power": power},
            fusion={"decoder": "soft-threshold", "local_steps": 1},
        )
        result = csnet.run(scenario, backend=script.backend)
        error, signal = (np.diff(each, axis=-1) for each in (result.estimates - original, original))
        edges = 10 * np.log10(np.square(error).sum() / np.square(signal).sum())
        rows.append({"power": power, "nmse_db": result.nmse_db, "edge_nmse_db": edges})
        show(axes, result.estimates, f"{power.capitalize()} power: NMSE {result.nmse_db:.1f} dB")
    script.figure("thesis-4.6-text", figure)
    script.table("thesis-4.6-text", pd.DataFrame(rows))


def common_support(script: Script) -> None:
    original, rows = shapes(script.pick(128, 16)), []
    signals = original.reshape(2, -1)
    prior = csnet.BernoulliGaussian(np.mean(signals > 0), np.square(signals[:, signals[0] > 0]).mean(axis=1))
    cases = [("joint", [0.55, 0.55]), ("individual", [0.65, 0.45]), ("joint", [0.65, 0.45])]  # the thesis's
    if not script.quick:
        cases += [("joint", [0.575, 0.575]), ("individual", [0.7, 0.45]), ("joint", [0.7, 0.45])]
    width = len(cases) + 1
    figure, all_axes = panels(2, width, size=(2, 2.5))
    for k in (0, 1):
        show(all_axes[width * k], original[k : k + 1], f"Picture {k + 1}")
    for column, (decoder, rates) in enumerate(cases, 1):
        scenario = csnet.Scenario(
            signal={"n": signals.shape[1], "prior": prior, "source": lambda *_: signals},
            allocation={"rates": rates},
            fusion={"decoder": decoder, "max_rounds": 200, "local_steps": 1},
        )
        result = csnet.run(scenario, backend=script.backend)
        for k, estimate in enumerate(result.estimates.reshape(original.shape)):
            nmse = 10 * np.log10(result.mse[k] / np.square(signals[k]).mean())
            rows.append({"decoder": decoder, "picture": k + 1, "rates": str(rates), "nmse_db": nmse})
            show(
                all_axes[width * k + column],
                estimate[None],
                f"{decoder.capitalize()}, rate {rates[k]}\nNMSE {nmse:.1f} dB",
            )
    script.figure("thesis-5.15-shapes", figure)
    script.table("thesis-5.15-shapes", pd.DataFrame(rows))


def colours(script: Script) -> None:
    photo = csnet.Scenario(
        signal={"file": "matplotlib:grace_hopper.jpg", "size": [script.pick(128, 32)] * 2},
        fusion={"max_rounds": script.pick(None, 15), "local_steps": 1},
    )
    models = {
        "one sparsity, DCT": {
            "signal.basis": "dct",
            "signal.prior": csnet.BernoulliGaussian(0.1, variance=70**2 / 0.1),  # for a deviation of 70 greys
            "allocation.column_power": "uniform",
        },
        "the defaults": {},
    }
    cases = [("joint", [0.2, 0.2, 0.2]), ("individual", [0.1, 0.4, 0.1]), ("joint", [0.1, 0.4, 0.1])]
    figure, all_axes = panels(2, 4, size=(2.9, 3.4))
    rows = []
    for axes, (model, (decoder, rates)) in zip(
        all_axes[1:4] + all_axes[5:], itertools.product(models, cases), strict=True
    ):
        changes = {**models[model], "allocation.rates": rates, "fusion.decoder": decoder}
        result = csnet.run(photo.updated(changes), backend=script.backend)
        rows.append({"model": model, "decoder": decoder, "rates": str(rates), "psnr_db": result.psnr_db})
        show(
            axes,
            result.estimates,
            f"{decoder.capitalize()}, rates {rates}\n{model}: PSNR {result.psnr_db:.1f} dB",
            result.peak,
        )
    show(all_axes[0], result.signals, "Original", result.peak)
    all_axes[4].set_axis_off()
    script.figure("thesis-5.17-colours", figure)
    script.table("thesis-5.17-colours", pd.DataFrame(rows))


def main(script: Script) -> None:
    """Contour power on text, and equal beside uneven rates on shapes and on a colour photograph."""
    contour_power(script)
    common_support(script)
    colours(script)


if __name__ == "__main__":
    launch(main, simulates=True)
