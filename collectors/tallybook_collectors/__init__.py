"""Read-only collectors: each turns one kind of source into the records of `records.py`."""
