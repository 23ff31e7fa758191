"""Read-only collectors: each turns one kind of source into the records of `records/`."""


class InputError(Exception):
    """Input that cannot be used. The message gives the place, the fault and the remedy."""
