"""What becomes of view reports that are not true, and of views that are over the cap."""

import math
import random

import pytest

from foretick import lab
from foretick.client.inputs import aiming
from foretick.server.shots.rebuild import Rebuilder
from foretick.wire.view_report import (
    MODES,
    SUBTICKS,
    ViewChange,
    ViewReport,
    decode_report,
    encode_report,
)
from tests.games.gallery import Controls, Gallery, Range, gap

TICK_S = 1 / 30
A_TICKS_RUN = 5 * TICK_S


def shoot(monkeypatch, lie=None, rtt_ms=100, mode="full", **options):
    """Ann fires five times at Bob, who runs straight. Only her shots' own packets lie."""

    def encode(report, newest):
        lying = lie(report, newest) if lie and report.aims else report
        return lying if isinstance(lying, bytes) else encode_report(lying, newest)

    monkeypatch.setattr(aiming, "encode_report", encode)
    table = Range(**options)
    table.join("Ann", rtt_ms, prediction=mode)
    table.join("Bob", prediction="off")
    table.play(1, Bob=Controls(x=1))
    table.play(0.75, Ann=lambda frame: Controls(fire=frame % 9 == 0), Bob=Controls(x=1))
    table.play(rtt_ms / 1000, Bob=Controls(x=1))
    assert len(table.notes("Ann")) == 5
    return table


def behind(table):
    """For each shot, how many seconds Bob's place in the view was behind his place then."""
    bob = table.pawn("Bob").id
    return [
        (now[bob]["pos"][0] - seen[bob]["pos"][0]) / 5 for _, seen, _, now in table.notes("Ann")
    ]


def shifted(ticks):
    return lambda report, _: report._replace(
        aims=[(stamp, clock + ticks * SUBTICKS) for stamp, clock in report.aims]
    )


def changed(**values):
    return lambda report, newest: report._replace(
        changes=[c._replace(**{n: rule(c) for n, rule in values.items()}) for c in report.changes]
    )


LIES = {
    "the future": shifted(10**6),
    "before the cap": shifted(-100),
    "a snapshot that was never sent": changed(snapshot=lambda c: c.snapshot + 1000),
    "junk": lambda report, newest: b"\0\0\0",
}
QUIET_LIES = {
    "an old snapshot": changed(snapshot=lambda c: c.snapshot - 8),
    "a long delay": changed(delay=lambda c: 10 * SUBTICKS * (c.snapshot % 2)),
    "hints from a stranger": changed(hints=lambda c: ((2, c.snapshot + 5),)),
}


@pytest.mark.parametrize("name", [*LIES, *QUIET_LIES])
def test_a_lie_moves_the_target_by_a_tick_or_so_and_costs_no_more(monkeypatch, name):
    table = shoot(monkeypatch, (LIES | QUIET_LIES)[name])
    assert all(0 <= seconds < 2.5 * TICK_S for seconds in behind(table))
    assert table.shots.clamped_claims() >= 5 * (name in LIES)
    lead_ticks = table.match._server.clients.remotes[0].lead_ticks
    assert table.shots.history.world.steps <= 30 * math.ceil(lead_ticks)


def test_an_honest_client_is_never_clamped(monkeypatch):
    table = shoot(monkeypatch)
    assert table.shots.clamped_claims() == 0
    assert all(TICK_S <= seconds <= 2.01 * TICK_S for seconds in behind(table))


@pytest.mark.parametrize(("mode", "rtt_ms"), [("off", 150), ("nearby", 150)])
def test_nothing_reaches_back_past_the_cap(monkeypatch, mode, rtt_ms):
    table = shoot(monkeypatch, None, rtt_ms, mode, max_rewind_ms=210)
    assert max(behind(table)) <= 0.21  # With no cap, the past is drawn about 0.27 s behind.
    assert table.shots.clamped_claims() >= 5


def test_a_cap_of_nothing_gives_the_present(monkeypatch):
    table = shoot(monkeypatch, max_rewind_ms=0)
    assert {gap(seen, present) for _, seen, _, present in table.notes("Ann")} == {0}
    assert table.shots.history.world.steps == 0


@pytest.mark.parametrize("cap", [-1, 10**6, "long", None, math.nan])
def test_an_impossible_cap_is_refused(cap):
    with pytest.raises(ValueError, match="max_rewind_ms must be from 0 to 2000"):
        lab.Match(Gallery(), max_rewind_ms=cap)


@pytest.mark.parametrize("seed", range(2))
def test_random_reports_break_nothing_and_take_bounded_memory(monkeypatch, caplog, seed):
    chance = random.Random(seed)

    def near(value, spread):
        return value + chance.choice([0, 0, chance.randint(-spread, spread), 10**9, -(10**9)])

    def lie(report, newest):
        changes = [
            ViewChange(
                snapshot := near(newest, 4),
                near(change.then, 200),
                near(change.frame, 200),
                near(change.past_lag, 900),
                chance.random() < 0.5,
                chance.choice(MODES) if seed else MODES[newest // 9 % 5],
                near(0, 900),
                ((chance.randint(1, 3), snapshot + chance.randint(0, 50)),) * chance.randint(0, 8),
            )
            for change in (report.changes * 8)[:32]
        ]
        return ViewReport(changes, [(stamp, near(clock, 200)) for stamp, clock in report.aims])

    monkeypatch.setattr(aiming, "encode_report", lambda r, n: encode_report(lie(r, n), n))
    table = Range(share_inputs=True, max_future_ms=600, fps=30)
    for name in "Ann", "Bob":
        table.join(name, 100, prediction="server" if name == "Ann" else "off", share_inputs=True)
    table.play(3, Ann=lambda frame: Controls(fire=frame % 5 in (0, 2)), Bob=Controls(x=1))
    assert not [record for record in caplog.records if record.exc_info]
    assert len(table.notes("Ann")) > 30 and max(behind(table)) < 0.65  # The spring overshoots.
    assert table.shots.history.world.steps < 90 * 18
    assert all(len(each.claims.changes) < 300 for each in table.shots._shooters.values())


@pytest.mark.parametrize("mode", ["full", "nearby"])
def test_many_changes_of_view_make_little_more_work(monkeypatch, mode):
    def splintered(report, newest):
        changes = [
            last._replace(then=last.then + 4 * n, delay=n % 2 * 16)
            for last in report.changes[-2:]
            for n in range(16)
        ]
        return encode_report(report._replace(changes=changes), newest)

    def work(encode):
        frames = []
        monkeypatch.setattr(aiming, "encode_report", encode)
        monkeypatch.setattr(Rebuilder, "_draw_frame", lambda *a: frames.append(draw_frame(*a)))
        table = Range(fps=30)
        table.join("Ann", 150, prediction=mode)
        table.play(0.5)
        table.play(1, Ann=Controls(hold=True))
        return table.shots.history.world.steps, len(frames)

    draw_frame = Rebuilder._draw_frame
    (steps, frames), (most_steps, most_frames) = work(encode_report), work(splintered)
    assert most_steps <= 1.1 * steps and most_frames <= 4 * frames


@pytest.mark.parametrize("ticks", [8, 16])
def test_snapshots_that_were_held_back_cannot_be_chosen_with_the_shot(ticks):
    table = Range(fps=30)
    table.join("Ann", 100, prediction="full")
    table.join("Bob", prediction="off")
    table.play(0.7, Bob=Controls(x=1))
    remote = table.match._server.clients.remotes[0]
    claims, unmoved = remote.view_observer, []

    class Withholding:
        on_snapshot_sent = claims.on_snapshot_sent

        def on_packet(self, packet):
            report = decode_report(packet.view_report, packet.newest)
            if report.aims:
                unmoved.append(claims.changes[-1].view.snapshot)
                packet.earlier = list(range(packet.newest - 1, claims.deliveries.newest, -1))
                remote.view_observer = claims
            else:
                packet.newest, packet.earlier = claims.deliveries.newest, []
                packet.view_report = encode_report(ViewReport([], []), packet.newest)
            claims.on_packet(packet)

    remote.view_observer = Withholding()
    table.play(ticks * TICK_S, Bob=Controls(x=-1))
    table.tap(Ann=Controls(fire=True), Bob=Controls(x=-1))
    table.play(0.3, Bob=Controls(x=-1))
    ((_, seen, _, present),) = table.notes("Ann")
    (aim,) = claims.aims.values()
    assert [each.view.snapshot for each in claims.changes if each.view.then < aim.clock][
        -1:
    ] == unmoved
    # Over the cap it is the present. Under it, Bob has not been seen to turn.
    assert gap(seen, present) == 0 if ticks == 16 else behind(table)[0] < -0.2
