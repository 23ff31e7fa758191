"""The rolling store: private, always current, and the only copy of what the agents delete. See `docs/rolling-store.md`.

Workers pack each changed unit (`intake`, `packing`). What a unit has lost is kept (`history`), copies are settled
among the units that share keys (`writing`, `settle`), and a segment is added (`store`, `mirror`). The views read its
`sums` (`summary`) or its rows (`tables`).
"""
