"""Holds docs/api.md to the code. Each public name and each command has a section."""

import dataclasses
import inspect
import re
import subprocess
import sys

import pytest
import typer

import foretick as ft
from foretick import lab
from foretick.cli import app
from foretick.client.peers.status import Peer
from foretick.client.stats import Stats, Timing
from foretick.model import game, player, records
from foretick.server import options, peer_broker
from foretick.transport import address
from foretick.world import layout, schema, store
from tests.docs.pages import blocks, prose
from tests.examples.running import ENVIRONMENT

PAGE = "docs/api.md"
SECTIONS = dict(re.findall(r"^### `(.*?)`\n(.*?)(?=^#)", prose(PAGE), re.DOTALL | re.MULTILINE))
PUBLIC = {f"ft.{name}": getattr(ft, name) for name in ft.__all__} | {
    f"lab.{name}": getattr(lab, name) for name in lab.__all__
}
MADE_BY_USERS = (ft.Replay, lab.Link, lab.Match)
HANDED_OUT = {ft.Client: (Stats, Timing, Peer)}


def commands_under(command, name):
    if not hasattr(command, "commands"):
        return {name: command}
    found = {name: command} if command.invoke_without_command else {}
    for word, child in command.commands.items():
        found |= commands_under(child, f"{name} {word}")
    return found


COMMANDS = commands_under(typer.main.get_command(app), "foretick")


def arguments_of(function):
    parameters = inspect.signature(function).parameters.values()
    return {p.name: p.default for p in parameters if p.kind is not p.VAR_POSITIONAL}


def names_in(thing):
    """Its arguments, or its members and their arguments."""
    names = set()
    if inspect.isfunction(thing) or thing in MADE_BY_USERS:
        names |= arguments_of(thing).keys()
    if inspect.isclass(thing):
        for name in [*vars(thing), *inspect.get_annotations(thing)]:
            names.add(name)
            if not name.startswith("_") and callable(getattr(thing, name, None)):
                names |= arguments_of(getattr(thing, name)).keys()
    for cls in HANDED_OUT.get(thing, ()):
        names |= {field.name for field in dataclasses.fields(cls)}
    return {name for name in names if not name.startswith("_") and name != "self"}


def test_the_sections_are_the_public_names_and_the_commands():
    assert SECTIONS.keys() == PUBLIC.keys() | COMMANDS.keys()


@pytest.mark.parametrize("name", PUBLIC)
def test_no_member_or_argument_is_missing(name):
    code = " ".join(re.findall("`(.*?)`", SECTIONS[name]))
    assert names_in(PUBLIC[name]) <= set(re.findall(r"\w+", code))


@pytest.mark.parametrize("name", [n for n in PUBLIC if "| argument | default |" in SECTIONS[n]])
def test_the_defaults_are_the_real_ones(name):
    rows = re.findall(r"^\| `(\w+)` \| ([^|]+) \| .*\|$", SECTIONS[name], re.MULTILINE)
    told = {argument: eval(default.strip("`").replace(",", "_")) for argument, default in rows}
    assert told
    assert told.items() <= arguments_of(PUBLIC[name]).items()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_the_flags_that_are_listed(name):
    flags = {flag for option in COMMANDS[name].params for flag in option.opts if flag[0] == "-"}
    assert set(re.findall(r"`(--[\w-]+)", SECTIONS[name])) == flags


def test_the_limits_are_the_real_ones():
    limits = {
        "Ticks a second": game.MAX_TICK_RATE,
        "Clients": options.MAX_PLAYERS,
        "Characters in a player's name": player.MAX_NAME_LENGTH,
        "Entities in a world": store.MAX_ENTITIES,
        "Entity and event types, together": schema.MAX_TYPES,
        "Axes of a position": records.MAX_AXES,
        "Words in one type's fields": layout.MAX_WIDTH,
        "Words in an input, with one for its id": schema.MAX_INPUT_WIDTH,
        "Peers of one client": peer_broker.MAX_PEERS,
        "Bytes in a datagram": address.MAX_DATAGRAM,
    }
    rows = {f"| {what} | {limit:,} |" for what, limit in limits.items()}
    assert rows <= set(prose(PAGE).splitlines())


@pytest.mark.parametrize("block", blocks(PAGE, "python"))
def test_the_code_runs(block):
    assert subprocess.call([sys.executable, "-c", block.code], env=ENVIRONMENT) == 0
