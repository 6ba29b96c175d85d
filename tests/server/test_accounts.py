"""Who a player is: bots, the host, accounts, and coming back after a crash."""

import os
import stat
import time
from pathlib import Path

import pytest

import foretick as ft
from foretick import lab
from foretick.client.identity_file import load_identity
from foretick.transport import Identity, reasons
from foretick.transport.admission import identity
from tests.runtime.rig import HERE, Program, bare, needs_posix, served

DEAD = lab.Link(loss=1)
HOST = """
import foretick as ft
from tests.server.test_stopping import Shop
ft.host(Shop(), "127.0.0.1:0").close()
"""
PLAYER = """
import sys, time
import foretick as ft
from tests.server.test_accounts import Club, Controls, Pawn
client = ft.join(Club, sys.argv[1], identity=sys.argv[2])
print("in as", client.player.id, client.confirmed.mine(Pawn).id)
while client.update(Controls()):
    time.sleep(0.02)
"""


class Controls(ft.Input):
    go: bool = False


class Pawn(ft.Entity):
    steps: int = 0
    joined_as_host: bool = False


class Hooks(ft.Entity):
    joins: int = 0
    leaves: int = 0


class Club(ft.Game[Controls]):
    entities = (Pawn, Hooks)

    bots: str = ""

    def start(self, world):
        world.spawn(Hooks())
        for name in self.bots:
            world.add_bot(name)

    def join(self, world, player):
        assert player.account
        world.all(Hooks)[0].joins += 1
        world.spawn(Pawn(joined_as_host=player.is_host), owner=player)

    def leave(self, world, player):
        world.all(Hooks)[0].leaves += 1
        super().leave(world, player)

    def step(self, world, dt):
        for pawn in world.all(Pawn):
            pawn.steps += world.input(pawn).go

    def on_bot(self, world, player):
        return Controls()


def play(match, clients, seconds):
    for _ in range(round(seconds * 30)):
        views = [client.update(Controls(go=True)) for client in clients]
        match.advance(1 / 30)
    return views


def hooks(match):
    (counts,) = match.world.all(Hooks)
    return counts.joins, counts.leaves


def roles(players):
    return [(player.name, player.is_bot, player.is_host) for player in players]


def test_roles_are_the_same_everywhere_and_accounts_are_not(tmp_path):
    with lab.Match(Club(bots="B"), record=tmp_path / "match.ftk") as match:
        ann = match.join("Ann", identity=tmp_path / "ann", host=True)
        bob = match.join("Bob", fair=True)
        with pytest.raises(ValueError, match="has a host already"):
            match.join(host=True)
        _, view = play(match, [ann, bob], 0.5)
        accounts = [player.account for player in match.world.players]
    assert [account.partition(":")[0] for account in accounts] == ["bot", "key", "guest"]
    assert [ann.player.account, bob.player.account] == accounts[1:]
    assert [player.account for player in view.players] == ["", "", accounts[2]]
    replayed = ft.Replay(Club, tmp_path / "match.ftk").update(60).players
    assert [player.account for player in replayed] == ["", "", ""]
    expected = [("B", True, False), ("Ann", False, True), ("Bob", False, False)]
    assert roles(match.world.players) == roles(view.players) == roles(replayed) == expected


def test_identity_is_one_account_on_every_server_and_a_guest_is_new_each_time(tmp_path):
    matches = [lab.Match(Club(), seed) for seed in (1, 2)]
    assert len({each.join(identity=tmp_path / "key").player.account for each in matches}) == 1
    assert len({matches[0].join().player.account for _ in range(3)}) == 3


@pytest.mark.parametrize("rtt_ms", [0, 60, 150])
def test_crashed_player_is_back_within_two_seconds_in_a_full_match(rtt_ms, tmp_path):
    match, link = lab.Match(Club(), max_players=2), lab.Link(rtt_ms=rtt_ms)
    ann = match.join("Ann", link=link, identity=tmp_path / "ann", share_inputs=True)
    bob = match.join("Bob", link=link)
    play(match, [ann, bob], 1)
    pawn, died_at = ann.confirmed.mine(Pawn), match.time
    match.link(ann, DEAD)
    again = match.join("Ann", link=link, identity=tmp_path / "ann")
    assert match.time - died_at < 2
    view, seen_by_bob = play(match, [again, bob], 1)
    assert (again.player, again.player.account) == (ann.player, ann.player.account)
    assert view.mine(Pawn).id == pawn.id
    assert view.mine(Pawn).steps > pawn.steps + 20
    assert [player.connected for player in seen_by_bob.players] == [True, True]
    assert hooks(match) == (2, 0)
    match.link(ann, link)
    with pytest.raises(ft.Disconnected, match="joined again"):
        play(match, [ann], 3)


@pytest.mark.parametrize("lost_at_s", [1.3, 1.4])
def test_wait_for_a_crashed_players_place_does_not_slow_the_resending(lost_at_s, tmp_path):
    match, link = lab.Match(Club()), lab.Link(rtt_ms=150)
    match.link(match.join(link=link, identity=tmp_path / "ann"), DEAD)
    died_at = match.time
    again = match.join(link=link, identity=tmp_path / "ann", wait=False)
    while again.status == "connecting":
        match.link(again, DEAD if 0 <= match.time - died_at - lost_at_s < 0.1 else link)
        play(match, [again], 1 / 30)
    assert match.time - died_at < 2.2


@pytest.mark.parametrize("rtt_ms", [0, 300])
def test_account_that_is_connected_is_refused(rtt_ms, tmp_path):
    match, link = lab.Match(Club()), lab.Link(rtt_ms=rtt_ms)
    ann = match.join(link=link, identity=tmp_path / "ann")
    with pytest.raises(ft.Disconnected, match="already in the match"):
        match.join(identity=tmp_path / "ann")
    play(match, [ann], 1)
    assert (ann.status, hooks(match)) == ("playing", (1, 0))


def test_identity_is_no_way_round_the_password(tmp_path):
    match = lab.Match(Club(), password="owl")
    match.link(match.join(password="owl", identity=tmp_path / "ann"), DEAD)
    match.advance(2)
    with pytest.raises(ft.Disconnected, match="password is wrong"):
        match.join(password="wren", identity=tmp_path / "ann")


def test_same_name_with_another_key_is_somebody_else(tmp_path):
    match = lab.Match(Club())
    ann = match.join("Ann", identity=tmp_path / "ann")
    match.link(ann, DEAD)
    match.advance(2)
    for other in (
        match.join("Ann", identity=tmp_path / "other"),
        match.join(ann.player.account[:32]),
    ):
        assert other.player != ann.player
        assert other.player.account != ann.player.account


def test_claim_that_one_server_was_shown_is_false_on_another(tmp_path, monkeypatch):
    claims, claim = [], Identity.claim
    monkeypatch.setattr(Identity, "claim", lambda *a: claims.append(claim(*a)) or claims[0])
    lab.Match(Club(), seed=1).join(identity=tmp_path / "ann")
    with pytest.raises(ft.Disconnected) as caught:
        lab.Match(Club(), seed=2).join(identity=tmp_path / "ann")
    assert caught.value.reason == reasons.FALSE_IDENTITY


def test_token_that_spells_a_keys_account_is_another_account(tmp_path):
    key, account = os.urandom(32), load_identity(tmp_path / "ann").account
    client_id = int.from_bytes(account.encode()[:8], "little")
    with served(Club(), token_key=key) as invite:
        token = ft.issue_token(key, bare(invite), client_id=client_id, name=account[:32])
        with ft.join(Club, token=token) as client:
            assert client.player.account == identity.token_account(client_id) != account


def test_token_takes_over_its_player_too():
    key = os.urandom(32)
    with served(Club(), token_key=key, max_players=1) as invite:
        first, second = (ft.issue_token(key, bare(invite), client_id=7) for _ in range(2))
        with ft.join(Club, token=first) as old, ft.join(Club, token=second) as new:
            assert new.player == old.player
            assert new.confirmed.all(Hooks)[0].joins == 1


def test_player_whose_new_program_never_says_hello_leaves_after_a_minute(tmp_path):
    class Newer(Club):
        pass

    match = lab.Match(Club(), max_players=1)
    match.link(match.join(identity=tmp_path / "ann"), DEAD)
    match._game_type = Newer
    with pytest.raises(ft.Disconnected, match="another game"):
        match.join(identity=tmp_path / "ann")
    match.advance(55)
    assert hooks(match) == (1, 0)
    match._game_type = Club
    guest = match.join()  # An absent player holds no place.
    play(match, [guest], 10)
    assert hooks(match) == (2, 1)


@needs_posix
def test_killed_process_comes_back_as_the_same_player(tmp_path):
    with served(Club(), max_players=1) as invite:
        with Program("-c", PLAYER, invite, tmp_path / "ann") as player:
            ids = player.expect("in as")
        with ft.join(Club, invite, identity=tmp_path / "ann") as client:
            assert f"{client.player.id} {client.confirmed.mine(Pawn).id}" == ids


@pytest.mark.parametrize("has_identity", [False, True])
def test_only_the_player_who_hosts_is_the_host(has_identity, tmp_path):
    path = tmp_path / "ann" if has_identity else None
    with ft.host(Club(bots="B"), HERE, name="Ann", identity=path) as host:
        assert host.confirmed.mine(Pawn).joined_as_host
        assert host.player.account.startswith("key:" if has_identity else "guest:")
        with ft.join(Club, host.invite, name="Ann") as guest:
            expected = [("B", True, False), ("Ann", False, True), ("Ann", False, False)]
            assert roles(guest.confirmed.players) == expected
        if has_identity:
            time.sleep(1.2)  # The host now counts as away, but the match would end without it.
            with pytest.raises(ft.Disconnected, match="already in the match"):
                ft.join(Club, host.invite, identity=path)


def test_host_who_quits_stops_the_match_and_does_not_leave():
    with Program("-c", HOST) as host:
        assert host.wait() == 0
    assert host.output.count("on_stop ran") == host.output.count("on_stop ran with 1\n") == 1


def test_identity_file_of_version_1_is_the_same_account_for_ever():
    path = Path(__file__).with_name("version1.identity")
    account = "key:53oyqpnavfcrle64bi4ola73o4h2e7n3"
    assert lab.Match(Club()).join(identity=path).player.account == account


@needs_posix
def test_identity_file_is_made_for_its_owner_alone(tmp_path):
    path = tmp_path / "game" / "identity"
    lab.Match(Club()).join(identity=path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    "spoil",
    [lambda _: b"", lambda line: line[:50], lambda line: line[:20] + b"0" * 8 + line[28:]],
    ids=["empty", "cut", "changed"],
)
def test_unreadable_identity_file_is_reported_and_left_alone(spoil, tmp_path):
    path = tmp_path / "ann"
    load_identity(path)
    path.write_bytes(spoilt := spoil(path.read_bytes()))
    with pytest.raises(ft.Disconnected, match="ann is damaged"):
        lab.Match(Club()).join(identity=path)
    assert path.read_bytes() == spoilt
    with pytest.raises(ft.Disconnected, match="Cannot use the identity file"):
        ft.host(Club(), HERE, identity=tmp_path)
