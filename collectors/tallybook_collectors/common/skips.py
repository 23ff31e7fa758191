"""Why records were skipped. Those reasons that code must tell apart have a code; the sentence is only for people."""

UNKNOWN_TYPE = "record of a type that this release does not know"
WRONG_FIELD = "minor field of an unexpected type, whose record still counts"
_CODES = {UNKNOWN_TYPE: "unknown_type", WRONG_FIELD: "wrong_field"}


def skip_code(reason: str) -> str:
    """Only an `unreadable` record may hide a call."""
    return _CODES.get(reason, "unreadable")
