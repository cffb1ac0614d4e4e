"""Where coding on the node lasts longest, and where measuring does."""

from typing import Any

import pandas as pd

import csnet
from scenarios.script import Script, launch

SETTINGS: dict[str, dict[str, Any]] = {
    "costly bits": {"link.radio": "lorawan-sf12"},
    "costly samples": {"link.radio": "802.15.4", "energy.sample_joules": 0.02},
    "lost packets": {"link.radio": "lorawan-sf12", "link.loss": 0.2, "link.confirmed": False},
}
SHOWN = ["way", "days", "bytes", "rate", "rmse", "worst_rmse", "max_error", "on_target", "recommended"]


def main(script: Script) -> None:
    """Give a recording, for which an RMSE of 0.2 is a sensible target."""
    tables = []
    for setting, changes in list(SETTINGS.items())[: script.pick(None, 1)]:
        scenario = csnet.Scenario.load(script.files[0], changes | {"target_rmse": 0.2})
        tables.append(csnet.lifetime(scenario, backend=script.backend).table[SHOWN].assign(setting=setting))
    script.table("verdicts", pd.concat(tables))


if __name__ == "__main__":
    launch(main, simulates=True)
