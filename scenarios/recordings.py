"""Joint decoding of recordings, beside a spline, each sensor's own decoding, and other variants."""

import pandas as pd

import csnet
from scenarios.script import Script, launch

DERIVED_LEADS = {
    "iii",
    "avr",
    "avl",
    "avf",
}  # sums of two other ECG leads, which would flatter joint decoding
ALONE = {"allocation.rates": "equal", "allocation.column_power": "uniform"}
METHODS: dict[str, list[dict[str, str]]] = {
    "default": [{}],
    "coefficients, equal rates": [{"sensors.matrix": "coefficients", "allocation.rates": "equal"}],
    "random projections": [{"sensors.matrix": "gaussian"}],
    "staggered subsampling": [{"sensors.matrix": "staggered"}],
    "learned basis": [{"signal.basis": "learned"}],
    "alone, the best of OMP and LASSO in the DCT and db4": [
        ALONE | {"fusion.decoder": decoder, "signal.basis": basis}
        for decoder in ("omp", "lasso")
        for basis in ("dct", "db4")
    ],
}


def main(script: Script) -> None:
    """Give the recordings as files."""
    rows = []
    for file in script.files:
        names = csnet.plan({"signal": {"file": file}, "allocation": {"mean_rate": 0.1}}).names
        signal = {"file": file, "columns": [name for name in names if name.lower() not in DERIVED_LEADS]}
        for rate in script.pick([0.1, 0.2], [0.2]):
            base = csnet.Scenario(signal=signal, sensors={"snr_db": 40}, allocation={"mean_rate": rate})
            row = {"file": file.name, "rate": rate}
            for method, variants in METHODS.items():
                results = [csnet.run(base.updated(changes), backend=script.backend) for changes in variants]
                rows.append(row | {"method": method, "nmse_db": min(result.nmse_db for result in results)})
                if method == "default":
                    rows.append(
                        row | {"method": "its prediction", "nmse_db": results[0].plan.predicted_nmse_db}
                    )
                    rows.append(row | {"method": "spline", "nmse_db": results[0].spline_nmse_db})
    script.table("recordings", pd.DataFrame(rows))


if __name__ == "__main__":
    launch(main, simulates=True)
