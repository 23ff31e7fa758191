"""Make the rolling store for someone whose first step is a question."""

import os
from pathlib import Path

from tallybook.collecting.opening import Notify, current_rolling
from tallybook.workspace import places
from tallybook_collectors.registry import AGENTS, Machine


def ensure_own_snapshot(notify: Notify) -> None:
    """It does nothing where there is a snapshot to take, or no agent to read."""
    if places.own_snapshot():
        return
    from tallybook.basics.times import parse_zone
    from tallybook.collecting.discovery import find_stores

    if find_stores(AGENTS, Machine(Path.home(), os.environ)):
        with current_rolling(places.rolling_snapshot(), notify, parse_zone(None)) as rolling:
            for name, found in rolling.found.items():
                notify(f"Found {name:<12} {', '.join(found)}")
