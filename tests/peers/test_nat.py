"""Two homes, each behind its own Linux NAT, and a server, in namespaces that the test makes."""

import contextlib

import pytest

from tests.online.network import SERVER, Internet, Unavailable
from tests.runtime.rig import Program, serve_command


@contextlib.contextmanager
def players_behind(router):
    with contextlib.ExitStack() as stack:
        try:
            internet = stack.enter_context(Internet())
        except Unavailable as missing:
            pytest.skip(str(missing))
        address, game = f"{SERVER}:40000", "tests.peers.games:Sparse"
        with internet.server.entered():
            stack.enter_context(serve_command("--share-inputs", address=address, game=game))
        players = []
        for name in "Ann", "Bob":
            with internet.home(router).entered():
                players.append(
                    stack.enter_context(Program("-m", "tests.peers.player", address, name))
                )
        yield players


def test_clients_punch_through_their_nats():
    with players_behind("preserving") as players:
        for player in players:
            player.expect("state: sharing")
            player.expect("hints gain time")


def test_play_goes_on_behind_nats_that_randomise_ports():
    with players_behind("randomising") as players:
        for player in players:
            player.expect("state: unreachable")
            player.expect("both move while unreachable")
            assert "sharing" not in player.output
