"""The commands that make a snapshot: `collect` and `merge`."""

import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from tallybook.basics import text
from tallybook.cli.common import notify, option_group, settings_with
from tallybook.snapshot.manifest import Manifest
from tallybook.workspace import places
from tallybook.workspace.places import user_path
from tallybook_collectors.base import Context, InputError, instant
from tallybook_collectors.registry import AGENTS, CALLERS, SOURCES, Machine, Source

_SERVICES = {source.name: source for source in CALLERS if source.is_service}

zone_option = click.option(
    "--tz", metavar="ZONE", help="The zone of the days, such as Asia/Seoul. Default: this machine's."
)
names_option = click.option(
    "--keep-names", is_flag=True, help="Keep names that look private. Do not publish the result."
)

source_options = option_group(
    *(click.option(f"--{one.name}", multiple=True, metavar=one.metavar, help=one.help) for one in SOURCES)
)


@click.command()
@click.option("--agent", multiple=True, metavar="NAME", help="Only this agent, wherever it is found; or all.")
@click.option("--project", multiple=True, metavar="NAME", help="Only this project's sessions.")
@source_options
@click.option("--author", multiple=True, metavar="WHO", help="Only commits whose author's name or address holds this.")
@click.option("--billing-tz", metavar="ZONE", help="The zone of a typed bill's days, where it is not --tz.")
@click.option("--exchange", multiple=True, metavar="RATE", help='Show a currency in USD, as in "1 USD = 1390 KRW".')
@click.option("--prices", metavar="FILE", help="Your own rates: CSV with model, input, cached_input and output.")
@click.option("--cutoff", metavar="T", help="Count what came before this time, or through this date. Default: now.")
@click.option("--since", metavar="T", help="Count from this time or date on.")
@zone_option
@click.option("--person", metavar="WHO", help="Whose sessions and bill these are, for a team's total.")
@names_option
@click.option("--out", metavar="DIR", help="The new snapshot's folder.")
@click.option("--fresh", is_flag=True, help="Keep nothing from the rolling store or earlier snapshots.")
def collect(**flags: Any) -> None:
    """Read the sources up to a cutoff into a new snapshot.

    With no source named, it finds the agents and their repositories. Prints the snapshot's folder. Flags for
    sources, agents and projects repeat. Each flag has a key in tallybook.toml.
    """
    from tallybook.basics.intents import turn_caps
    from tallybook.basics.progress import progress_bar
    from tallybook.basics.times import parse_billing_zone, parse_period, parse_zone
    from tallybook.collecting.collect import collect
    from tallybook.collecting.gather import Request
    from tallybook.collecting.left_out import unread_agents
    from tallybook.collecting.people import read_person
    from tallybook.topics.usage import sentences as usage
    from tallybook_collectors.money.exchange import read_exchange_rates

    settings, given = settings_with(flags)
    now, zone = datetime.now(UTC), parse_zone(settings.get("tz"))
    cutoff, since = parse_period(settings.get("cutoff"), settings.get("since"), zone, now)
    destination = user_path(settings["out"]) if "out" in settings else places.new_snapshot_path(now)
    prices = user_path(settings["prices"]) if "prices" in settings else places.prices_file()
    if "prices" not in settings and prices.exists():
        notify(f"Using your rates in {prices}.")
    sources, searched = _sources(settings, given)
    machine = Machine(Path.home(), os.environ)
    order = Request(
        sources,
        prices,
        settings.get("project", ()),
        finds_repositories=bool(searched) and "git" not in sources,
        keeps_history=not settings.get("fresh"),
        exchange_rates=read_exchange_rates(settings.get("exchange", ())),
        searched={agent.name: agent.places(machine) for agent in searched},
        usual_places={Path(os.path.realpath(path)) for agent in AGENTS for path in agent.places(machine)},
        turn_caps=turn_caps(settings.get("intents", ())),
        keeps_names=settings.get("keep-names", False),
        person=read_person(settings["person"]) if "person" in settings else None,
    )
    unread = {name for name in (one.name for one in CALLERS) if settings.get(name) and name not in sources}
    unread.update(unread_agents(sources, machine))
    with progress_bar() as progress:
        billing_zone = parse_billing_zone(settings.get("billing-tz"))
        context = Context(cutoff, zone, since, Path.home(), settings.get("author", ()), progress, billing_zone)
        manifest = collect(order, context, destination, notify, instant(now), list(unread))
    _summarise("Collected", manifest)
    if manifest.kept:
        notify(f"{usage.kept_rows(manifest)[0]} To leave those out, add --fresh.")
    if not manifest.holds("sessions") and not searched:
        notify("No agent was read, since naming a source turns discovery off. To find them too, add --agent all.")
    notify(
        f"Fingerprint {manifest.short_fingerprint}. To read it: tallybook daily{' DIR' if 'out' in settings else ''}"
    )
    _finish(destination, manifest)


@click.command()
@click.argument("snapshots", nargs=-1, required=True, metavar="[WHO=]SNAPSHOT...")
@click.option("--out", required=True, metavar="DIR", type=user_path, help="The new snapshot's folder.")
@click.option("--cutoff", metavar="T", help="Count what came before this time. Default: the earliest of theirs.")
@click.option("--tz", metavar="ZONE", help="The zone of the days, where the snapshots have different ones.")
@names_option
def merge(snapshots: tuple[str, ...], out: Path, cutoff: str | None, tz: str | None, keep_names: bool) -> None:
    """Make one snapshot from several, each row once.

    WHO= says whose a snapshot's sessions and bill are. Different people's bills add up.
    """
    from tallybook.basics.times import local_text, parse_period, parse_zone
    from tallybook.collecting.merge import Part, merge

    keeps_names = settings_with({"keep_names": keep_names})[0].get("keep-names", False)
    end = None if cutoff is None else lambda zone: parse_period(cutoff, None, zone, datetime.now(UTC))[0]
    parts = [Part(*_folder_and_person(written)) for written in snapshots]
    manifest = merge(parts, out, None if tz is None else parse_zone(tz), notify, end, keeps_names)
    _summarise("Merged", manifest)
    earliest = "" if cutoff else "That is the earliest of their cutoffs. "
    since = f"It begins at {local_text(manifest.since)}, the latest of their starts. " if manifest.since else ""
    notify(f"{earliest}{since}Fingerprint {manifest.short_fingerprint}.")
    _finish(out, manifest)


def _folder_and_person(written: str) -> tuple[Path, str | None]:
    """A folder's own name may hold an =, so one that exists is taken as it is."""
    from tallybook.collecting.people import read_person

    person, _, folder = written.partition("=")
    if not folder or user_path(written).exists() or "/" in person or os.sep in person:
        return user_path(written), None
    return user_path(folder), read_person(person)


def _finish(folder: Path, manifest: Manifest) -> None:
    from tallybook.snapshot.names import names_held
    from tallybook.snapshot.stored import StoredSnapshot

    notify(" ".join(names_held(StoredSnapshot(folder, manifest))))
    click.echo(text.inert(str(folder)))


def _summarise(verb: str, manifest: Manifest) -> None:
    from tallybook.basics.times import local_text

    rows = {resource.name: resource.rows for resource in manifest.resources}
    nouns = {"sessions": "session", "messages": "message", "commits": "commit", "billing": "bill line"}
    nouns |= {"model_usage": "model call", "scores": "score"} if rows["runs"] or rows["scores"] else {}
    found = [text.counted(rows[table], noun) for table, noun in nouns.items() if rows[table]]
    notify(f"{verb} {text.listed(found) or 'nothing'} before {local_text(manifest.cutoff)} ({manifest.timezone}).")
    for skipped in manifest.skipped:
        notify(str(skipped))


def _sources(settings: Mapping[str, Any], flags: Mapping[str, Any]) -> tuple[dict[str, list[Path]], Sequence[Source]]:
    """The paths by kind, and the agents that were searched for. A workspace's bill or cards stop no search."""
    named = {
        source.name: list(map(user_path, settings[source.name])) for source in SOURCES if settings.get(source.name)
    }
    chosen = _agents(settings.get("agent", ()))
    if chosen and chosen != list(AGENTS):
        named = {name: paths for name, paths in named.items() if name not in _SERVICES or _SERVICES[name] in chosen}
    if any(agent.name in named for agent in AGENTS) or any(one.is_service for one in chosen):
        if chosen != list(AGENTS) and (missing := [agent.name for agent in chosen if agent.name not in named]):
            raise InputError(
                f"--agent: {missing[0]} is not among the named sources, and naming one turns discovery off.\n"
                f"Add --{missing[0]} P, or name no agent's folder."
            )
        unwanted = {agent.name for agent in AGENTS if chosen and agent not in chosen}
        return {name: paths for name, paths in named.items() if name not in unwanted}, ()
    if not chosen and any(name in flags or name not in ("billing", "cards", "scores") for name in named):
        return named, ()
    if chosen and chosen != list(AGENTS):
        return named | {name: paths for agent in chosen for name, paths in _discover([agent], True).items()}, chosen
    return named | _discover(AGENTS, is_needed=bool(chosen) or not named), AGENTS


def _agents(names: Sequence[str]) -> list[Source]:
    from tallybook.basics.scope import fold_name, match_names

    spelled = [fold_name(name).replace("_", "-").replace(" ", "-") for name in names]
    services = (name for name in spelled if name in _SERVICES)
    chosen = match_names("agent", spelled, ["all", *(agent.name for agent in AGENTS), *services])
    return list(AGENTS) if "all" in chosen else [agent for agent in CALLERS if agent.name in chosen]


def _discover(agents: Sequence[Source], is_needed: bool) -> dict[str, list[Path]]:
    from tallybook.collecting.discovery import find_stores, nothing_found

    machine = Machine(Path.home(), os.environ)
    stores = find_stores(agents, machine)
    for name, paths in stores.items():
        notify(f"Found {name:<12} {', '.join(map(str, paths))}")
    if not stores:
        notify(nothing_found(agents, is_needed))
    return stores
