"""The docs' examples run, and the packages keep their order."""

import ast
import re
import runpy
import shlex
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pytest
from cases import problem, waves
from PIL import Image
from scipy.io import wavfile

import csnet
from csnet.commands import main
from fusion.decoders.table import DECODERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ORDER = ["sensors", "fusion", "csnet", "scenarios"]


@pytest.fixture(scope="module")
def one_ray():
    with csnet.session():
        yield


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(python|sh)", page.read_text())],
    ids=lambda page: page.name,
)
@pytest.mark.slow
def test_examples_run(page, one_ray, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("leads.csv", "temperatures.csv"):
        np.savetxt(name, waves().T, delimiter=",", header="a,b,c,d", comments="")
    random = np.random.default_rng(0)
    np.save("samples.npy", random.normal(size=(200, 16)))
    wavfile.write(
        "microphones.wav", 8000, np.float32(random.laplace(size=(4000, 2)) @ random.normal(size=(2, 2)))
    )
    for name in ("photo", "a", "b", "c"):
        Image.fromarray(random.integers(0, 256, (48, 48), np.uint8)).save(f"{name}.png")
    Path("motes.txt").write_text("a 0 0\nb 5 0\nc 9 3\nd 20 1\n")
    names = dict(zip(("matrices", "measurements"), problem(), strict=False), csnet=csnet)
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            exec(block, names)
        for line in re.findall(r"^csnet .*", block, re.MULTILINE) if language == "sh" else []:
            monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True))
            with pytest.raises(SystemExit) as ended:
                main()
            assert ended.value.code == 0, line


def test_the_scenario_reference_is_the_schemas():
    reference = runpy.run_path(ROOT / "docs" / "scenario_reference.py")["reference"]()
    assert (ROOT / "docs" / "scenario.md").read_text().strip() == reference


def test_links_lead_somewhere_and_every_public_name_is_documented():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
    manual = "".join(page.read_text() for page in PAGES)
    for module in (csnet, csnet.theory, csnet.plots):
        assert [name for name in module.__all__ if name not in manual or not getattr(module, name)] == []


def imported(path):
    """Wherever in the file the import stands. `from a import b` counts as a.b too."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    froms = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    assert not any(node.level for node in froms), path
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return modules | {node.module for node in froms}, {f"{n.module}.{a.name}" for n in froms for a in n.names}


@pytest.mark.parametrize("package", ORDER)
def test_no_subpackages_or_modules_of_a_package_import_each_other_in_a_circle(package):
    graph = {}
    for path in (ROOT / package).rglob("*.py"):
        part = path.relative_to(ROOT / package).parts[0].removesuffix(".py")
        modules, names = imported(path)
        used = {name.split(".")[1] for name in modules | names if name.startswith(f"{package}.")}
        graph.setdefault(part, set()).update(used - {part})
        # The root reaches everything, so only the top may go through it.
        assert package not in modules or part == "commands" or names & {"csnet.theory"}, path
    assert len(list(TopologicalSorter(graph).static_order())) > 5


def test_one_table_names_the_decoders():
    for path in (path for package in ORDER[:3] for path in (ROOT / package).rglob("*.py")):
        texts = {
            node.value for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Constant)
        }
        # The theory's thresholds have their own kinds of decoding, two of which are called alike.
        alike = {"individual", "sequential"} if "theory" in str(path.relative_to(ROOT)) else set()
        alike |= {"lasso"} if "lars_path" in path.read_text() else set()  # a keyword of scikit-learn
        assert path.name == "table.py" or not texts & DECODERS.keys() - alike, path


def test_editors_see_every_public_name_and_its_docstring():
    for module in (csnet, csnet.theory, csnet.plots):
        assert set(module.__all__) <= set(dir(module))
        for name in module.__all__:
            assert len((getattr(module, name).__doc__ or "").split()) > 3, name
            assert not getattr(module, name).__doc__.startswith(f"{name}("), name


@pytest.mark.parametrize("package", ORDER)
def test_imports_run_one_way(package):
    for path in (ROOT / package).rglob("*.py"):
        modules = imported(path)[0]
        roots = {module.partition(".")[0] for module in modules}
        assert not roots & set(ORDER[ORDER.index(package) + 1 :]), path
        assert "ray" not in roots or path.parent.name == "runtime", path
        if package == "scenarios":
            assert not [
                module for module in modules if re.match(r"sensors|fusion|csnet\.(?!plots$|theory$)", module)
            ], path
