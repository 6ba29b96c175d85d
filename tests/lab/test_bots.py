import random
from html.parser import HTMLParser

import pytest

import foretick as ft
from foretick import lab
from foretick.lab import bots
from foretick.lab.bits_by_field import BitsByField
from foretick.lab.report import page
from foretick.wire.codebook import Codebook
from foretick.world.schema import Schema
from tests.games.rockets import Rockets


class Keys(ft.Input):
    push: int = ft.field(default=0, min=-1, max=1)
    tap: int = ft.field(default=0, once=True)


class Meter(ft.Entity):
    taps: int = 0
    noise: int = 0
    idle: int = 7


class Metered(ft.Game[Keys]):
    """`noise` takes 40 bits a tick, and no client can predict it."""

    entities = (Meter,)
    kick_at: int = 0

    def join(self, world, player):
        world.spawn(Meter(), owner=player)

    def step(self, world, dt):
        for meter in world.all(Meter):
            meter.taps += world.input(meter).tap
            if world.is_server:
                meter.noise = random.Random(1000 * world.tick + meter.id).getrandbits(40)
                if world.tick == self.kick_at and meter.owner.name == "Bob":
                    world.kick(meter.owner, "Bob must go.")

    def on_bot(self, world, player):
        return Keys(tap=1)


def played(game, names=("Ann",), seconds=4):
    match = lab.Match(game, seed=1)
    return match, bots.play(match, names, lab.Link(rtt_ms=100), seconds)


def test_a_bot_thinks_once_a_tick():
    match, outcome = played(Metered())
    assert outcome.inputs == "on_bot"
    assert 4 * 30 - 10 < match.world.all(Meter)[0].taps <= 4 * 30


def test_bytes_and_corrections_go_to_their_field_across_codebooks():
    _, outcome = played(Metered(), seconds=20)
    meter = outcome.bytes_by_field["Meter"]
    assert 38 <= 8 * meter["noise"] / 30 <= 46 and "idle" not in meter
    total = sum(sum(fields.values()) for fields in outcome.bytes_by_field.values())
    assert total == pytest.approx(outcome.players[0].bytes_down_per_s)
    assert outcome.corrections_by_field == {"Meter": {"noise": pytest.approx(20 * 30, abs=10)}}


def test_bits_outlive_their_codebook_and_those_of_the_join_do_not_count():
    old, new = (Codebook(Schema(Metered)) for _ in range(2))
    old.tables[-1].fresh.spent[0] = 100
    spending = BitsByField([old, None])
    old.tables[-1].fresh.spent[0] += 5
    spending.follow([new, None])
    new.tables[-1].changes.spent[0] = 2
    assert spending.bits() == {("Meter (future)", "(ids and masks)"): 7}


def test_the_match_goes_on_without_a_player_who_is_kicked():
    _, outcome = played(Metered(kick_at=90), ("Ann", "Bob"))
    ann, bob = outcome.players
    assert ann.disconnected is None and "Bob must go." in bob.disconnected
    assert "Bob must go." in page(outcome, "")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.add(data)


def test_the_report_has_its_plots_loads_nothing_and_keeps_names_as_text():
    names = ("<script>alert(1)</script>", '"><img src=x onerror=y>&amp;')
    _, outcome = played(Rockets(), names)
    parsed = Page(page(outcome, "the trace <b>.csv"))
    assert {*names, "the trace <b>.csv", "Pawn.pos", "Rocket.vel"} <= parsed.texts
    assert {"RTT", "Lead", "Arrival report", "Corrections by field"} <= parsed.texts
    assert parsed.tags.count("polyline") == 3 * len(names)
    assert not {"script", "img", "b", "link"} & set(parsed.tags)
    assert not {"src", "href", "onerror"} & parsed.attributes


def test_a_match_of_one_frame_has_a_report():
    _, outcome = played(Rockets(), seconds=0.001)
    assert "<svg" in page(outcome, "")
