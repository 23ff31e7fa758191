"""A session as a header and a tree of entries: the format of `docs/sources/pi.md`, which several agents write."""
