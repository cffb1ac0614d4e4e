"""The scenarios that come with csnet."""

from pathlib import Path

from csnet.shadowing import HOME


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted((HOME / "scenarios").glob("*.toml"))}


def summary(path: Path) -> str:
    """The comment on a bundled file's first line."""
    return path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
