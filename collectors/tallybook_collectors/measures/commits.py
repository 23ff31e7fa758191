"""Whether a shell command made a commit, by the command and by git's own output."""

import re
from collections.abc import Sequence

from msgspec import Raw

from tallybook_collectors.measures.texts import plain_text

CONFIRMED, SUCCEEDED, UNCLEAR, FAILED = "confirmed", "succeeded", "unclear", "failed"
LISTED = "listed"
"""No attempt to commit, but a look at the newest commit, which may show how one went."""

ID_DIGITS = 8
"""No more is kept of what looks like a commit's id, since a key may look the same."""

_TAIL_BYTES = 4000
_MAY_COMMIT = re.compile(rb"git (?:[^\n]{0,200}? )?(?:merge|revert|cherry-pick|rebase|am|ci|log|show|rev-parse)\b")
_MAY_CONFIRM = re.compile(rb"\] (?<=[0-9a-f]{7}\] )")
# "[main 9853c07] Subject". The words between are "(root-commit)" or "detached HEAD", in any language.
_CONFIRMATION = re.compile(r"\[[^\s\[\]]{1,200}+(?: [^\s\[\]]{1,40}+){0,3} ([0-9a-f]{7,64})\] ")
_LISTED = re.compile(r"^(?:commit |Output: )?([0-9a-f]{7,64})\b", re.MULTILINE)
_REFUSAL = re.compile(
    r"nothing (?:added )?to commit|no changes added to commit|Please tell me who you are|Aborting commit"
    r"|not a git repository|failed to write commit object|Committing is not possible|index\.lock': File exists"
    r"|커밋할 사항 없음|커밋할 변경 사항을 추가하지 않았"
)
_QUOTED = re.compile(
    r"""<<-?[ \t]*+['"]?(\w{1,40}+)['"]?([^\n]*+)(?:.*?\n\1\b|.*)|"(?:[^"\\]|\\.)*+"|'[^']*+'""", re.DOTALL
)
_GIT = r"\bgit(?:\.exe)?(?: ++(?:-[Cc] ++\S++|--\S++)){0,12}+ ++"
_COMMIT = re.compile(_GIT + r"commit(?![\w-])([^;&|\n]*+(?:(?<=>)&[^;&|\n]*+)*+)")
_ANOTHER_WAY = re.compile(
    _GIT + r"(?:merge|revert|cherry-pick|rebase|am|ci)(?![\w-])|(?<!pre-)(?<!--)(?<!\^\{)commit(?![a-z])"
)
_LOOKS = re.compile(_GIT + r"(?:log|show|rev-parse)\b")
_ONLY_READS = re.compile(r"\s*+(?:git (?:log|show|status|diff|grep)|grep|rg|cat|echo|ls)\b[^;&|\n]*+\s*+")
_SILENCED = re.compile(r" (?:-[a-z]*q[a-z]*|--quiet)\b|> ?/dev/null")
_HIDES_STATUS = re.compile(r"[;|\n]|(?<![&>])&(?![&>])")
_COMMAND_KEYS = re.compile(rb'"(?:command|cmd|code|chars)":\s*+("(?:[^"\\]|\\.)*+"|\[(?:[\s,]|"(?:[^"\\]|\\.)*+")*+\])')


def read_command(arguments: bytes, result: bytes | Raw, failed: bool) -> Sequence[tuple[str, str | None]]:
    """For each commit that it made or tried, how that went and the id that was printed."""
    may_commit = arguments.find(b"ommit") >= 0 or (arguments.find(b"git ") >= 0 and _MAY_COMMIT.search(arguments))
    start = 0 if may_commit else len(result) - _TAIL_BYTES  # a script that commits does so near its end
    if _MAY_CONFIRM.search(result, start) and (shas := _CONFIRMATION.findall(plain_text(bytes(result)))):
        return [(CONFIRMED, sha[:ID_DIGITS]) for sha in dict.fromkeys(shas)]
    if not may_commit:
        return ()
    given = _COMMAND_KEYS.findall(arguments) or [arguments]
    command = "\n".join(plain_text(one, " " if one.startswith(b"[") else "\n") for one in given)
    output = plain_text(bytes(result))
    outcome = _outcome(command, output, failed)
    listed = _LISTED.search(output) if outcome != FAILED else None
    if not outcome and not (listed and _LOOKS.search(command)):
        return ()
    return [(outcome or LISTED, listed[1][:ID_DIGITS] if listed else None)]


def _outcome(command: str, output: str, failed: bool) -> str | None:
    """An exit code speaks of the commit only if no pipe or later command can have replaced it."""
    bare = _QUOTED.sub(lambda quoted: f"_{quoted[2] or ''}", command).replace("\\\n", " ").strip()
    made = list(_COMMIT.finditer(bare))
    if not made:
        if _ONLY_READS.fullmatch(bare) or not _ANOTHER_WAY.search(command):
            return None
        return FAILED if _COMMIT.search(command) and _REFUSAL.search(output) else UNCLEAR
    options, rest = made[-1][1], bare[made[-1].end() :]
    if "--dry-run" in options and len(made) == 1:
        return None
    is_silenced = _SILENCED.search(options)
    if is_silenced and not failed and not _HIDES_STATUS.search(rest):
        return SUCCEEDED
    # After a silent commit, git status prints the words of a refusal too.
    is_refused = _REFUSAL.search(output) and not (is_silenced and "status" in bare)
    is_git_s_failure = failed and not (rest and is_silenced)
    return FAILED if len(made) == 1 and (is_refused or is_git_s_failure) else UNCLEAR
