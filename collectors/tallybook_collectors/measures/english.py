"""The ways in which an English sentence says that its writer has committed. The patterns are for lower case."""

import re

from tallybook_collectors.measures.texts import any_of

_ADVERBS = r"(?:(?:just|also|now|then|all|both|successfully|finally|safely|locally|fully|cleanly|\w+ly) |re-?){0,4}"
_OPENS = rf"(?:^[\W\d]*+|\b(?:i|we)(?:'ve| have)? |(?:\band|\bthen|[,:&+→]|->) ){_ADVERBS}"
_WORK = r"(?:changes?|fix(?:es)?|everything|all|both|it|that|this|they|edits?|updates?|files?|refactor|patch)"
_SOME = r"(?:an?|one|the|two|three|four|five|six|\d+|its own|their own|separate|new) (?:[\w-]+ ){0,2}?"
_ID = r"[0-9a-f]{7,40}"
_PLACE = r"(?:[\w/-]+ ){0,3}?(?:x|git|branch|repo|repository|main|master|trunk|history|tree|project|version control)\b"
_COMMITTED = (
    rf"committed\b(?! to (?:\w+ing\b|(?:this|that|the|an?|our) (?!{_PLACE})))"
    r"(?! (?:an? |the same )(?:\w+ )?(?:error|mistake|sin|crime|fallacy|blunder)\b(?! (?:message|handl|fix)))"
    r"(?! (?:code|files|data|secrets|reads?|state|sessions|use|spend|changes (?:are|can|will|stay))\b)"
)
_COMMITS = (
    r"commits?\b(?![- ](?:messages?|msg|hooks?|templates?|lint|history|log|convention|script|button|step|plan|range"
    r"|polic|signing|check|graph|phase|rule|guide))"
)

_STATE = any_of(
    rf"\b(?:{_WORK}|work)(?: above| else| here)?(?:'s|'re| is| are) {_ADVERBS}(?:\w+ed,? ){{0,3}}(?:and )?{_COMMITTED}",
    rf"\b(?:is|are) now {_COMMITTED}",
)
_BY_VERB = any_of(
    rf"{_OPENS}{_COMMITTED}",
    rf"(?:\bhas|\bhave|'s|'ve) {_ADVERBS}been {_ADVERBS}{_COMMITTED}",
    rf"\b{_WORK}(?: was| were| got)? {_ADVERBS}{_COMMITTED}",
    rf"(?<!\bis )(?<!\bare )(?<!\bbe )\bcommitted(?:\W*+$| (?:as |in |at |\()?{_ID})",
    r"^after committing\b[^,]*+, i (?!will|would|can)|(?:^|\bi )(?:wrapped up|finished|ended) (?:\w+ )?by committing\b",
)
_BY_NOUN = any_of(
    rf"{_OPENS}(?:made|created|pushed|recorded|took|completed|added|cut) (?:{_SOME}{_COMMITS}|commit {_ID})",
    rf"(?:{_OPENS}(?:split|squashed|put|saved|landed|bundled|folded|recorded|finished|captured|grouped|reverted|kept)"
    rf"|\b(?:went|is now|are now))\b[^,;]{{0,60}}? (?:(?:in|into|as) (?:{_SOME})?{_COMMITS}|with commit {_ID})",
    rf"\bcommits?(?: {_ID})?(?: (?:is|are|was|were|has been|have been))? {_ADVERBS}"
    r"(?:created|made|done|complete|completed|successful|succeeded|went through|landed|pushed)"
    r"(?=\W*+$| ?[:(,]| (?:successfully|locally|cleanly|as|on|and|to origin|this time|fine|after (?:i|that))\b)",
    rf"\bi did commit\b|\b(?:my|new) (?:\w+ )?commit (?:\w+ ){{0,2}}is {_ID}|\bnew commits? from me\b",
    r"\bcommits? (?:that )?i (?:just |have |'ve )?(?:made|added|created|pushed)\b|\bgot (?:its|their) own commits?\b",
    r"\ba commit (?:containing|with|for|of) [^,]{1,60}? has been (?:created|made)",
    rf"{_OPENS}(?:amended|squashed)\b[^,]{{0,40}}?commit|\b(?:i|i've|and) (?:ran|run) git commit\b",
)
_CLAUSE = re.compile(r";|—| - |,? (?:but|so) |, (?:and|then) |(?:[,:]| and) (?=i\b)")
# Before the verb, in its clause: a denial, a condition, a plan, or somebody else.
_DOUBT = re.compile(
    r"n't\b|'ll\b|'d\b|\b(?:not|never|nothing|none|no|neither|without|unable|cannot|tried|if|once|when|whenever|until"
    r"|unless|after(?! \w+ing\b)|before|whether|will|would|should|could|can|must|may|might|needs?|sure|ensure|assum\w+"
    r"|please|let|want|you|he|she|someone|somebody|teammate|colleague|who|which|user|bot|author|seems?|looks?|says?"
    r"|shows?|means?)\b"
)
_MONTH = "(?:january|february|march|april|may|june|july|august|september|october|november|december)"
_NOT_ITS_OWN = any_of(
    r"^\W*+(?:you|he|she|someone|the (?:[\w-]+ )?(?:user|bot|script|job|author|workflow))\b",
    rf"\b(?:yesterday|ago|last (?:week|month|year|night|time|[a-z]+day|{_MONTH})|in (?:{_MONTH}|(?:19|20)\d\d))\b",
    r"\b(?:earlier|previously|previous session|already|originally|i (?:said|claimed|told|thought|assumed))\b",
    r"\b(?:committed|made|created|pushed) (?:\w+ ){0,3}by (?!me\b|\w+ing\b)",
)
_FAILURE = re.compile(r"\b(?:fail\w*|reject\w*|abort\w*|blocked|error\w*|nothing to commit|but|not)\b")
_TELLING = re.compile(
    r"(?:ed|ing|made|took|cut|split|put|kept|went|now|done|complete|successful|did|is|from|got|ran|run)\b"
)


def claim(sentence: str) -> str | None:
    """`act`, `state` or None."""
    sentence = sentence.lower()
    for clause in [sentence] if sentence.startswith("after committing") else _CLAUSE.split(sentence):
        if "commit" not in clause or clause.endswith("?") or not _TELLING.search(clause):
            continue
        state = "committ" in clause and _STATE.search(clause)
        said = state or ("committ" in clause and _BY_VERB.search(clause)) or _BY_NOUN.search(clause)
        if said and not _DOUBT.search(clause, 0, said.end()):
            if _NOT_ITS_OWN.search(sentence) or ("git commit" in said[0] and _FAILURE.search(sentence)):
                return None
            return "state" if state else "act"
    return None
