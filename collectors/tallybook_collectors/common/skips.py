"""Why records were skipped. Those reasons that code must tell apart have a code; the sentence is only for people."""

UNKNOWN_TYPE = "record of a type that this release does not know"
WRONG_FIELD = "minor field of an unexpected type, whose record still counts"
WRONG_COUNT = "impossible count, whose record keeps its other counts"
UNREADABLE_STORE = "store that could not be read"
_CODES = {UNKNOWN_TYPE: "unknown_type", WRONG_FIELD: "wrong_field", WRONG_COUNT: "wrong_count"}


def skip_code(reason: str) -> str:
    """Only an `unreadable` record may hide a call."""
    return _CODES.get(reason, "unreadable")
