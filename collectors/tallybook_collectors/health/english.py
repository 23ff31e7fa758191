"""The ways in which an English sentence says that its writer has committed."""

import re

_ADVERBS = r"(?:(?:just|also|now|then|all|both|successfully|finally|safely|locally|fully|cleanly) |re-?){0,4}"
_WORK = r"(?:changes?|fix(?:es)?|work|everything|all|both|it|that|this|they|edits?|updates?|files?|refactor|patch)"
_SOME = r"(?:an?|one|the|two|three|four|five|six|\d+|its own|their own|separate|new) (?:[\w-]+ ){0,2}?"
_ID = r"[0-9a-f]{7,40}"
_COMMITTED = (
    r"committed\b(?! to (?:\w+ing\b|(?:this|that|the|a|an|our) (?:\w+ )?(?:approach|idea|plan|design|goal|date)))"
    r"(?! (?:code|files|data|secrets|reads?|state|sessions|changes (?:are|can|will|stay))\b)"
)
_COMMITS = (
    r"commits?\b(?![- ](?:messages?|msg|hooks?|templates?|lint|history|log|convention|script|button|step|plan|range))"
)

_OPENS = r"(?:^\W*+|\b(?:I|we)(?:'ve| have)? |(?:\band|\bthen|[,:&+]) )" + _ADVERBS

_STATE = re.compile(
    rf"(?i)(?:\b{_WORK}(?: above| else| here)?(?:'s|'re| is| are) {_ADVERBS}(?:\w+ed,? ){{0,3}}(?:and )?|\b(?:is|are) now ){_COMMITTED}"
)
_ACT = re.compile(
    "(?i)"
    + "|".join((
        rf"{_OPENS}{_COMMITTED}",
        rf"(?:\bhas|\bhave|'s|'ve) {_ADVERBS}been {_ADVERBS}{_COMMITTED}",
        rf"\b{_WORK}(?: was| were| got)? {_ADVERBS}{_COMMITTED}",
        rf"(?<!\bis )(?<!\bare )(?<!\bbe )\bcommitted(?:\W*+$| (?:as|in|at) {_ID})",
        rf"{_OPENS}(?:made|created|pushed|recorded) (?:{_SOME}{_COMMITS}|commit {_ID})",
        rf"(?:{_OPENS}|\b{_WORK} )(?:went|split|squashed|put|saved|landed(?= the)|bundled|folded|recorded|finished|captured|grouped)\b[^,;]{{0,60}}?"
        rf" (?:(?:in|into|as) (?:{_SOME})?{_COMMITS}|with commit {_ID})",
        rf"\bcommits?(?: {_ID})?(?: (?:is|are|was|were|has been|have been))? {_ADVERBS}"
        r"(?:created|made|done|complete|completed|successful|succeeded|went through|landed|pushed)"
        r"(?=\W*+$| ?[:(,]| (?:successfully|locally|cleanly|as|on|and|to origin|this time|fine|after (?:I|that))\b)",
        rf"\bI did commit\b|\bmy (?:\w+ )?commit is {_ID}|\bnew commits? from me\b",
        r"\ba commit (?:containing|with|for|of) [^,]{1,60}? has been (?:created|made)",
        r"(?:^\W*+|\b(?:I|I've|and) )amended\b|^after committing\b[^,]*+, I (?!will|would|can)",
        r"\b(?:I|I've|and) (?:ran|run) git commit\b",
    ))
)  # fmt: skip
_CLAUSE = re.compile(
    r"(?i);|—| - |,? (?:but|so) |, (?:and|then) |(?<!^after committing)(?:[,:]| and) (?=I\b(?! reran))"
)
# Before the verb, in its clause: a denial, a condition, a plan, or somebody else.
_DOUBT = re.compile(
    r"(?i)n't\b|'ll\b|'d\b|\b(?:not|never|nothing|none|no|neither|without|unable|cannot|tried|if|once|when|whenever|until"
    r"|unless|after(?! \w+ing\b)|before|whether|will|would|should|could|can|must|may|might|needs?|sure|ensure|assum\w+"
    r"|please|let|want|you|he|she|someone|somebody|teammate|colleague|who|which|user|bot|author|seems?|looks?|says?"
    r"|shows?|means?)\b"
)
_NOT_ITS_OWN = re.compile(
    r"(?i)^\W*+(?:you|he|she|someone|the (?:[\w-]+ )?(?:user|bot|script|job|author|workflow))\b|\byesterday\b|\bago\b"
    r"|\blast (?:week|month|year|night|time|[a-z]+day|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)\b"
    r"|\b(?:in (?:19|20)\d\d|earlier|previously|previous session|already|originally|accidentally)\b"
    r"|\bin (?:January|February|March|April|May|June|July|August|September|October|November|December)\b"
    r"|\b(?:committed|made|created|pushed) (?:\w+ ){0,3}by (?!me\b|\w+ing\b)|\bI (?:said|claimed|told|thought|assumed)\b"
)
_FAILURE = re.compile(r"(?i)\b(?:fail\w*|reject\w*|abort\w*|blocked|error\w*|nothing to commit|but|not)\b")


def claim(sentence: str) -> str | None:
    if "ommit" not in sentence:
        return None
    for clause in _CLAUSE.split(sentence):
        state = _STATE.search(clause)
        if (said := state or _ACT.search(clause)) and not _DOUBT.search(clause, 0, said.end()):
            if _NOT_ITS_OWN.search(sentence) or ("git commit" in said[0] and _FAILURE.search(sentence)):
                return None
            return "state" if state else "act"
    return None
