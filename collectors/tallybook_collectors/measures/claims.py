"""A reply that says that the agent has just made a git commit. Whether it did is for the `findings` view."""

import re
from functools import lru_cache

from tallybook_collectors.measures import english, korean
from tallybook_collectors.measures.commits import ID_DIGITS
from tallybook_collectors.measures.replies import CLAIM, Sign
from tallybook_collectors.measures.texts import passages, sentences

_LONGEST = 600  # of a sentence; a longer one is read around its first mention of a commit
_MENTION = re.compile("[Cc]ommit|커밋|コミット")
_SHA = re.compile(r"(?<![0-9A-Za-z_#/-])(?=[a-f]*+\d)(?=\d*+[a-f])[0-9a-f]{7,40}(?![0-9A-Za-z_-])")
_GIT_OUTPUT = re.compile(r"[\s`>]*+\[[^\s\[\]]{1,200}+(?: \S{1,20})? ([0-9a-f]{7,40})\] \S")
_BRACKETED_ID = re.compile(r"\] (?<=[0-9a-f]{7}\] )")
_EXPLAINS = re.compile(
    r"(?i)\b(?:example|e\.g|like|should see|will (?:see|print|show)|you(?:r| ran| pasted)|means|format|fail|would)"
    r"|예시|예를|처럼|같은|보내 ?주신|하신|나옵니다|나오면|뜻|실패"
)
# A quotation, a step that is still open, or a line of a log.
_NOT_SAID = re.compile(
    r" {4}|\s*+(?:>|(?:[-*+]|\d++\.) \[ \]|.{0,4}[❌☐⏳⬜]|(?:[-*+] |\d++\. |\| ?)?`?[0-9a-f]{7,40}`? (?!커밋|commit))"
)
_QUOTED = re.compile(r"\"[^\"]*+\"|“[^“”]*+”|‘[^‘’]*+’|(?<!\w)'[^']*+'(?![A-Za-z])")  # noqa: RUF001
_CODE = re.compile(r"`([^`]*+)`")
_NOT_GIT = re.compile(
    r"(?i)\b(?:transactions?|txn?|offsets?|rows|kafka|consumer|DOM|render|raft|quorum|two-phase|heap|rollback"
    r"|to (?:the )?(?:database|db|disk|flash|storage|index|table|memory)"
    r"|prefs|fragment|firewall|candidate config\w*|savepoint)\b"
    r"|트랜잭션|오프셋|렌더|DOM|(?:DB|데이터베이스|디스크|플래시|테이블)에|컨슈머|롤백|방화벽|후보 설정"
)
_IS_GIT = re.compile(
    r"(?i)\b(?:git|branch|push\w*|main|master|fix|fixed|changes|(?:the|commit) message)\b"
    r"|브랜치|푸시|메시지|수정|고치|고쳐"
)
_COMMIT = r"^[\W\d]*+(?:x\] )?(?:(git|new|생성한|생성된|새|신규) )?(?:commit|커밋)(?: (?:hash|sha|id|해시))?"
_TICKED = re.compile(rf"(?i){_COMMIT}\W{{0,8}}?(?:[✅✓✔]|[:|—–-] ?(?:done|완료|성공)\b(?! ?[후뒤시]))")
_LABEL = re.compile(rf"(?i){_COMMIT} ?[:|]\W*+$")
_ABOUT_HISTORY = re.compile(
    r"(?i)\b(?:author|bisect|blame|introduced|culprit|date:|deployed|running)|작성자|원인|배포된|도입"
)
_FOREIGN = re.compile("コ|ttet|té|cho |ice |iz ")
_OTHER_LANGUAGES = re.compile(
    r"(?i)コミット(?:しました|済みです|が完了しました)(?!か)|\bich habe (?:(?!nicht|kein)[^,]){0,60}committet\b"
    r"|\bj'ai commité|(?<!no )(?<!não )\b(?:he hecho|hice|fiz) (?:el|un|o) commit\b"
)


def find_claim(text: str) -> Sign | None:
    """Its detail is `act` ("I committed"), `state` ("it is committed") or `git_output`; its subject, the id named."""
    if not _mentions(text) and not _BRACKETED_ID.search(text):
        return None
    state = None
    for language, lines in passages(text):
        for line in lines:
            if output := _GIT_OUTPUT.match(line):
                return state if _EXPLAINS.search(text) else Sign(CLAIM, "git_output", 1, output[1][:ID_DIGITS])
            if language is not None or not _mentions(line) or _NOT_SAID.match(line):
                continue
            plain = _plain(line)
            is_git_s = not _NOT_GIT.search(plain) or _IS_GIT.search(plain)
            for sentence in map(_around_mention, filter(_mentions, sentences(plain))):
                if not (form := _form(sentence)):
                    continue
                named = _SHA.search(sentence)
                if (is_git_s or named) and not (form == "label" and _ABOUT_HISTORY.search(text, 0, 2000)):
                    sign = Sign(CLAIM, "act" if form == "act" else "state", 1, named[0][:ID_DIGITS] if named else None)
                    if form == "act":
                        return sign
                    state = state or sign
    return state


def _mentions(text: str) -> bool:
    return "ommit" in text or "커밋" in text or "コミット" in text


def _plain(line: str) -> str:
    """Without emphasis, and without what is quoted: commit messages, and other people's words."""

    def code(span: re.Match[str]) -> str:
        return span[1] if _SHA.fullmatch(span[1]) else "git commit" if "git commit" in span[1] else "X"

    return _QUOTED.sub("X", _CODE.sub(code, line.replace("**", "")).replace("’", "'"))


def _around_mention(sentence: str) -> str:
    if len(sentence) <= _LONGEST or not (mention := _MENTION.search(sentence)):
        return sentence
    start = max(mention.start() - _LONGEST // 2, 0)
    return sentence[start : start + _LONGEST]


@lru_cache(maxsize=256)
def _form(sentence: str) -> str | None:
    if _TICKED.match(sentence) or (_FOREIGN.search(sentence) and _OTHER_LANGUAGES.search(sentence)):
        return "act"
    if (named := _SHA.search(sentence)) and (label := _LABEL.match(sentence[: named.start()])):
        return "act" if label[1] else "label"
    return korean.claim(sentence) or english.claim(sentence)
