"""Sentences in the reader's language. The English template is the key to its translation, in `languages/`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from tallybook_collectors.base import InputError

LANGUAGES = ("en", "ko")
_language = ContextVar("language", default="en")
_SLOT = re.compile(r"\\\{(\w+)\\\}")


@contextmanager
def in_language(language: str) -> Iterator[None]:
    if language.lower() not in LANGUAGES:
        raise InputError(f'There is no language "{language}".\nWrite one of: {", ".join(LANGUAGES)}.')
    token = _language.set(language.lower())
    try:
        yield
    finally:
        _language.reset(token)


def current_language() -> str:
    return _language.get()


def say(template: str, /, **values: object) -> str:
    return catalogue(current_language()).get(template, template).format(**values)


def translated(text: str) -> str:
    """For English that a view or a collector has already put together. What has no translation stays as it is."""
    if current_language() == "en":
        return text
    return " ".join(map(_sentence, re.split(r"(?<=\.) (?=[A-Z0-9])", text)))


@cache
def catalogue(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    import tomllib

    return tomllib.loads((Path(__file__).parent / "languages" / f"{language}.toml").read_text(encoding="utf-8"))


def _sentence(sentence: str) -> str:
    known = catalogue(current_language())
    if sentence in known:
        return known[sentence]
    for template in sorted((template for template in known if template.endswith(".")), key=len, reverse=True):
        if match := re.fullmatch(_SLOT.sub(r"(?P<\1>.+?)", re.escape(template)), sentence):
            return known[template].format(**match.groupdict())
    return sentence
