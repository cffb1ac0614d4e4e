from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = set()
    for item in items:
        if item.get_closest_marker("sampled") and item.function in seen:
            item.add_marker("slow")
        seen.add(item.function)


@pytest.fixture(scope="session")
def data():
    """The folder of public recordings, which are not part of the project."""
    if not DATA.is_dir():
        pytest.skip(f"the public recordings are not in {DATA}")
    return DATA
