"""Whose the sessions and the bill are. A person is a label that someone gave."""

import unicodedata

from tallybook.basics.text import inert
from tallybook.snapshot.draft import Draft
from tallybook_collectors.base import InputError
from tallybook_collectors.common.sql import literal

OWNED = ("sessions", "billing")


def read_person(written: str) -> str:
    person = unicodedata.normalize("NFC", " ".join(written.split()))
    if not person or inert(person) != person:
        raise InputError(f'"{written}" cannot name a person.\nWrite a label such as ann.')
    return person


def assign_person(draft: Draft, person: str) -> None:
    for name in filter(draft.has_rows, OWNED):
        rows = f"select * exclude (part) replace ({literal(person)} as person) from {name}"
        draft.query(f"create or replace table owned as {rows}")
        draft.remove({name: "true"})
        draft.insert(name, "from owned")
