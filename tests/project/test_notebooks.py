"""The notebooks run on any snapshot, and nbval notices a changed number. `make test` runs nbval itself."""

import ast
import json
import re
import shutil
import subprocess
import sys
from importlib import import_module

import duckdb
import pytest

from agent_stores import Claude
from conftest import DEMO, ROOT
from tallybook.figures import Chart
from tallybook.snapshot.manifest import encode_manifest, file_hash, read_manifest
from tallybook.workspace.notebooks import VERSIONS, version

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
RELEASED = json.loads((ROOT / "tests" / "data" / "notebooks-0.3.0.json").read_text(encoding="utf-8"))
PUBLIC_MODULES = ("figures", "findings", "tables", "notebook")


def code_cells(notebook):
    return [cell for cell in json.loads(notebook.read_text(encoding="utf-8"))["cells"] if cell["cell_type"] == "code"]


def outputs(notebook, narrowed="project=None"):
    """What its cells give, after the one that imports."""
    names, (setup, *cells) = {}, ("".join(cell["source"]) for cell in code_cells(notebook))
    exec(setup, names)
    for source in cells:
        *body, last = ast.parse(source.replace("project=None", narrowed)).body
        exec(compile(ast.Module(body, []), notebook.name, "exec"), names)
        if (shown := eval(ast.unparse(last), names)) is not None:
            yield shown


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_the_second_cell_narrows_a_notebook(notebook, snap, scratch_home, monkeypatch):
    Claude(scratch_home, "one").turn().write()
    home = Claude(scratch_home, "two", cwd="/code/other").turn().write()
    monkeypatch.setenv("TALLYBOOK_SNAPSHOT", str(snap(**{"claude-code": home}).path))
    book, *rest = outputs(notebook, "project='shop'")
    assert book.scope.projects == ("shop",)
    assert not any(re.search(r"\bother +\d", repr(shown)) for shown in rest)


@pytest.mark.parametrize("number", ["06", "08", "09"])
def test_a_notebook_without_its_data_says_so_in_one_line(number, store, snap, monkeypatch, capsys):
    store.session("2026-09-14T10:00").turn()
    monkeypatch.setenv("TALLYBOOK_SNAPSHOT", str(snap(hermes=store).path))
    [notebook] = (path for path in NOTEBOOKS if path.name.startswith(number))
    assert len(list(outputs(notebook))) == 1
    assert re.fullmatch(r"The snapshot has no .*tallybook collect --.*\n", capsys.readouterr().out)


@pytest.mark.parametrize("lacking", ["billing", "git", "prices", "hermes", "hermes git", "billing prices", "activity"])
def test_every_notebook_runs_on_a_snapshot_that_lacks_something(store, repo, snap, monkeypatch, lacking):
    store.session("2026-09-14T10:00").turn(tool="c")
    repo.commit(13)
    sources = {
        "hermes": store,
        "git": repo.path,
        "billing": "date,cost\n2026-09-14,1.00",
        "prices": "model,input,output\nbig,1,2",
    }
    cutoff = "2026-01-01T00:00" if lacking == "activity" else "2026-09-15T12:00"
    book = snap(cutoff, **{kind: source for kind, source in sources.items() if kind not in lacking})
    monkeypatch.setenv("TALLYBOOK_SNAPSHOT", str(book.path))
    for notebook in NOTEBOOKS:
        for shown in outputs(notebook):
            assert not re.search(r"\b(nan|None|NaT|<NA>|Synthetic)\b", repr(shown)), repr(shown)
            if isinstance(shown, Chart):
                assert shown._repr_png_()[0]


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_outputs_are_committed_and_prose_holds_no_typed_number(notebook):
    setup, *rest = code_cells(notebook)
    assert setup["execution_count"] and all(cell["outputs"] and cell["execution_count"] for cell in rest)
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    prose = "".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    assert prose.splitlines()[0].endswith("?") and not re.search(r"\d", prose)
    assert str(ROOT) not in notebook.read_text(encoding="utf-8")


def test_nbval_fails_when_one_number_in_the_snapshot_changes(tmp_path):
    """The changed snapshot is sealed again under its old fingerprint, so that only the figures can tell."""
    (tmp_path / "tallybook.toml").touch()
    copy = shutil.copytree(DEMO, tmp_path / "snapshots" / "demo")
    changed = "select * replace (if(amount = 5.37, 5.38, amount)::decimal(28, 10) as amount)"
    duckdb.connect().sql(f"{changed} from read_parquet($1)", params=[str(DEMO / "billing.parquet")]).write_parquet(
        str(copy / "billing.parquet")
    )
    manifest = read_manifest(copy)
    for resource in manifest.resources:
        resource.hash = file_hash(copy / resource.path)
    (copy / "datapackage.json").write_bytes(encode_manifest(manifest))
    notebook = shutil.copy(ROOT / "notebooks" / "02_day_by_day.ipynb", tmp_path)
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "--color=no", notebook]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "Cell 2: Cell outputs differ" in result.stdout and "Cell 3: Cell outputs differ" in result.stdout
    assert "Cell execution caused an exception" not in result.stdout


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_today_s_version_is_recorded_so_that_a_later_release_can_update_its_copies(notebook):
    assert version(notebook) in VERSIONS.read_text(encoding="utf-8").splitlines(), "run make refresh"


def test_the_versions_of_a_release_stay_recorded(tmp_path):
    for name, cells in RELEASED.items():
        (tmp_path / name).write_text(json.dumps({"cells": cells}))
        assert version(tmp_path / name) in VERSIONS.read_text(encoding="utf-8").splitlines()


def private_names(cells):
    """What the code takes from Tallybook beyond its public surface."""
    public = {"tallybook", "tallybook.open", "tallybook.InputError"}
    for name in PUBLIC_MODULES:
        module = import_module(f"tallybook.{name}")
        own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        public |= {module.__name__, *(f"{module.__name__}.{key}" for key in getattr(module, "__all__", own))}
    used = set()
    for node in ast.walk(ast.parse("\n".join("".join(cell["source"]) for cell in cells))):
        match node:
            case ast.Import(names):
                used |= {alias.name for alias in names}
            case ast.ImportFrom(module, names):
                used |= {f"{module}.{alias.name}" for alias in names}
            case ast.Attribute(ast.Name(name), attribute) if name in ("tallybook", *PUBLIC_MODULES):
                used.add(f"tallybook.{name}.{attribute}".replace("tallybook.tallybook", "tallybook"))
    return {name for name in used - public if name.startswith("tallybook")}


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_uses_only_the_public_surface(notebook):
    assert private_names(code_cells(notebook)) == set()


@pytest.mark.parametrize("name", RELEASED)
def test_the_first_five_notebooks_of_0_3_0_need_no_change(name):
    assert bool(private_names(cell for cell in RELEASED[name] if cell["cell_type"] == "code")) == (name > "06")
