"""The rule that nothing made after a deadline was pushed."""

from collections.abc import Iterator
from datetime import datetime

from tallybook.basics.language import say
from tallybook.basics.text import counted, first_few, listed
from tallybook.basics.times import local_text
from tallybook.query.book import Book
from tallybook.topics.rules.gaps import period_doubts, unread_sources, unreadable
from tallybook.topics.rules.verdict import NAMED, Verdict, decide
from tallybook_collectors.base import instant, moment


def deadline_kept(book: Book, deadline: datetime) -> Verdict:
    def shown(at: int) -> str:
        return local_text(moment(at).astimezone(deadline.tzinfo).replace(microsecond=0))

    last = instant(deadline)
    commits = "from commits left join commit_states using (sha)"
    late = book.rows(f"""
        select pushed, repo, left(sha, 12), epoch_us(committed_at) as made {commits}
        where made > {last} order by made, sha""").values
    pushed = [(repo, f"{repo} {sha} ({shown(at)})") for is_pushed, repo, sha, at in late if is_pushed]
    against = []
    if pushed:
        template = "Pushed, though made after the deadline: {count}: {commits}."
        named = first_few([commit for _, commit in pushed], NAMED)
        against.append(say(template, count=counted(len(pushed), "commit"), commits=named))
    against += (
        say("{repo} has a pushed commit made at {time}, which the snapshot leaves out.", repo=repo, time=shown(at))
        for repo, at in book.rows(f"""
            select repo, epoch_us(max(last_own_commit_at)) as made from repositories where has_remote
            group by repo having made > {last} order by repo""").values
        if repo not in dict(pushed)
    )
    doubts = [] if book.manifest.holds("commits") else [say("No repository was collected.")]
    if unknown := sum(is_pushed is None for is_pushed, *_ in late):
        template = "With no remote, it is unknown whether {commits} made after the deadline left this machine."
        doubts.append(say(template, commits=counted(unknown, "commit")))
    doubts += _hidden(book, last, has_unknown=bool(unknown))
    [(latest,)] = book.rows(f"select epoch_us(max(committed_at)) {commits} where pushed").values
    support = [say("The last pushed commit was made at {time}.", time=shown(latest))] if latest else []
    support += [
        say("Made after the deadline, and not pushed: {commits}.", commits=counted(len(late), "commit")),
        say(
            "This covers {repos} as last fetched. Git does not record when a push took place.",
            repos=first_few(_repos(book, "true"), NAMED),
        ),
    ]
    claim = say("Nothing made after {time} was pushed", time=shown(last))
    return decide("deadline", claim, against, doubts, support)


def _hidden(book: Book, last: int, has_unknown: bool) -> Iterator[str]:
    manifest, is_late = book.manifest, f"epoch_us(last_commit_at) > {last}"
    if last + 1 >= manifest.window.stop or _repos(book, f"epoch_us(read_until) <= {last + 1}"):
        yield say("The snapshot does not cover the time just after the deadline.")
    if repos := listed(_repos(book, f"has_remote and {is_late}")):
        yield say("In {repos}, another author's commit made after the deadline is pushed.", repos=repos)
    if not has_unknown and (repos := listed(_repos(book, f"not has_remote and {is_late}"))):
        yield say("With no remote, it is unknown whether a late commit of {repos} left this machine.", repos=repos)
    if repos := listed(_repos(book, "is_shallow or (has_remote and not tracks_every_branch)")):
        yield say("The clone of {repos} is shallow, or follows only some branches.", repos=repos)
    is_found = any(source.is_found for source in manifest.sources)
    elsewhere = f"repo in (select repo from other_commits where epoch_us(committed_at) > {last})"
    if repos := listed(_repos(book, f"read_until is null and ({is_found} or {elsewhere})")):
        yield say("What other authors and branches of {repos} pushed was not recorded. Collect again.", repos=repos)
    if (at := manifest.omissions.last_commit_at) and instant(at) > last:
        yield say("A repository that the sessions worked in was left out, and has a commit made after the deadline.")
    if records := unreadable(book, [source.kind for source in manifest.sources if source.holds == "commits"]):
        yield say("A commit may be hidden in {records} that could not be read.", records=counted(records, "record"))
    yield from period_doubts(book)
    yield from unread_sources(book) if is_found else ()


def _repos(book: Book, condition: str) -> list[str]:
    return [
        name for (name,) in book.rows(f"select distinct repo from repositories where {condition} order by 1").values
    ]
