"""Names in little room."""

import wcwidth


def abridged(name: str, most: int) -> str:
    """Without its middle, since long names tend to differ at their ends."""
    if (width := wcwidth.width(name)) <= most:
        return name
    tail = (most - 1) // 2
    return f"{wcwidth.clip(name, 0, most - 1 - tail)}…{wcwidth.clip(name, width - tail, width)}"
