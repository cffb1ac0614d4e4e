"""The trials of an experiment, written down as they finish, so that a killed one can resume."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from csnet.experiments.fingerprints import STEM
from csnet.output.folders import publishing
from csnet.output.saving import JOURNAL
from sensors.errors import InputError

FORMAT = 1


class Journal:
    """One JSON object a line. Without a folder, or once the disk is full, it only remembers."""

    def __init__(self, folder: Path | None, overwrite: bool) -> None:
        self.path, self.overwrite = folder and folder / JOURNAL, overwrite
        self.done: dict[str, dict[int, dict[str, Any]]] = {}

    def exists(self) -> bool:
        return bool(self.path and self.path.exists())

    def resume(self, keys: Sequence[str]) -> dict[str, dict[int, dict[str, Any]]]:
        """The rows of each cell by trial, which `add` goes on filling."""
        self.done = {key: {} for key in keys}
        if not self.path:
            return self.done
        if self.overwrite or not self.path.exists():
            with self._writing(), publishing(self.path.parent, [JOURNAL], overwrite=True) as scratch:
                (scratch / JOURNAL).write_text(json.dumps({"format": FORMAT}) + "\n", encoding="utf-8")
            return self.done
        whole = self.path.read_bytes().rpartition(b"\n")[0]  # a kill can leave half a line at the end
        try:
            header, *lines = map(json.loads, whole.splitlines())
            if header != {"format": FORMAT}:
                raise ValueError
            stems = Counter(key[:STEM] for key in set(keys))
            # The first release wrote only a key's stem, which will do where one cell has it.
            named = {key[:STEM]: key for key in keys if stems[key[:STEM]] == 1}
            for line in lines:
                self.done[named.get(line["cell"], line["cell"])][line["row"]["trial"]] = line["row"]
        except ValueError, KeyError, TypeError:
            raise InputError(
                f"{self.path.parent}: holds the trials of another experiment; choose another folder, or "
                "pass --overwrite"
            ) from None
        with self.path.open("r+b") as file:
            file.truncate(len(whole) + 1)
        return self.done

    def add(self, key: str, rows: Sequence[dict[str, Any]]) -> None:
        self.done[key].update((row["trial"], row) for row in rows)
        if self.path:
            with self._writing(), self.path.open("a", encoding="utf-8") as file:
                file.write("".join(json.dumps({"cell": key, "row": row}) + "\n" for row in rows))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError:  # nothing may follow half a line; saving the results will tell of the disk
            self.path = None
