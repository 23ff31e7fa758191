"""A user's copies of the notebooks: unedited ones follow the release, and edited ones are never written to."""

import json
import os
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from tallybook.workspace.places import shipped

VERSIONS = Path(__file__).with_name("notebook_versions.txt")
"""Every version that was ever shipped. `make refresh` adds today's."""

EXPLORER = "00_explore.ipynb"

_MOVED_CALLS = {
    "bill_findings": {
        **{name: f"findings.bill_{name}" for name in ("gaps", "causes")},
        **{name: f"findings.{name}" for name in ("plans", "unit_costs")},
        **{name: f"tables.bill_{name}" for name in ("by_model", "by_kind", "by_tokens")},
    },
    "health_findings": {
        name: f"findings.{name}" for name in ("breakdowns", "when_to_restart", "commits", "unattended", "cards")
    },
    "health_tables": {"sessions": "tables.session_health", "unattended": "tables.unattended_spend"},
    "services": {"leaders": "findings.trial_leaders"},
}
_IMPORT = re.compile(r"(?m)^[ \t]*((?:from|import) +tallybook\b(?:\([^)]*\)|\\\n|[^\n;])*)")


def shipped_notebooks() -> list[Path]:
    return sorted(shipped("notebooks").glob("[0-9]*.ipynb"))


def version(notebook: Path) -> str:
    """Its name and a digest of what was typed in it. Running it changes neither, though it may add an empty cell."""
    return f"{notebook.name} {sha256(json.dumps(list(filter(None, _sources(notebook)))).encode()).hexdigest()[:16]}"


def update_notebooks(folder: Path, add_missing: bool = True) -> dict[Path, str]:
    """What was done with each: wrote, updated or kept. The explorer is always added, since `lab` opens it."""
    folder.mkdir(parents=True, exist_ok=True)
    released, actions = VERSIONS.read_text(encoding="utf-8").splitlines(), {}
    for notebook in shipped_notebooks():
        if (copy := folder / notebook.name).exists():
            is_outdated = (found := version(copy)) in released and found != version(notebook)
            actions[copy] = "updated" if is_outdated and os.access(copy, os.W_OK) else "kept"
        elif add_missing or notebook.name == EXPLORER:
            actions[copy] = "wrote"
        if actions.get(copy, "kept") != "kept":
            copy.write_text(_without_outputs(notebook), encoding="utf-8")
    return actions


def shipped_code() -> list[list[str]]:
    """The code cells of each notebook."""
    return [_sources(notebook, "code") for notebook in shipped_notebooks()]


def _without_outputs(notebook: Path) -> str:
    """The shipped ones are a demo's, which would pass for the user's own."""
    content = json.loads(notebook.read_bytes())
    for cell in content["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def import_advice(folder: Path) -> Iterator[str]:
    """The lines that say what to change in each notebook that imports what is gone, whatever its name."""
    for notebook in sorted(folder.glob("*.ipynb")):
        code, changes = re.sub("#.*", "", "\n".join(_sources(notebook, "code"))), {}
        for statement in _IMPORT.findall(code):
            for module in (word for word in re.findall(r"\w+", statement) if word in _MOVED_CALLS):
                changes[f"the import of tallybook.{module}"] = "from tallybook import findings, tables"
                prefix = "findings" if module == "services" else module
                calls = _MOVED_CALLS[module].items()
                changes |= {f"{prefix}.{old}": new for old, new in calls if re.search(rf"\b{old} *\(", code)}
        if changes:
            yield f"{notebook} was left as it is, but imports what is gone. Change:"
            yield from (f"  {old}  ->  {new}" for old, new in changes.items())


def _sources(notebook: Path, kind: str | None = None) -> list[str]:
    """Of a file that cannot be read as a notebook, none."""
    try:
        cells = [cell for cell in json.loads(notebook.read_bytes())["cells"] if kind in (None, cell["cell_type"])]
        return ["".join(cell["source"]).replace("\r\n", "\n").rstrip() for cell in cells]
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return []
