"""Read a TOML file that a person typed."""

from pathlib import Path
from typing import Any

from tallybook_collectors.base import InputError


def read_toml(path: Path, remedy: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text.\nSave it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}.\n{remedy}") from error
