"""What is new goes whole only a few times, and loss makes it no later for that."""

import random

import pytest

import foretick as ft
from foretick import lab

TICK_S = 1 / 30
LETTERS = "abcdefghijklmnopqrstuvwxyz"


class Keys(ft.Input):
    move: int = 0


class Banner(ft.Entity):
    x: float = ft.field(default=0, step=1 / 16, position=True)
    y: float = ft.field(default=0, step=1 / 16, position=True)
    text: str = ""
    lit: bool = False


class Cry(ft.Event):
    tick: int
    text: str


class Parade(ft.Game[Keys]):
    """Its banners and cries have text that no code can shorten."""

    entities = (Banner,)
    events = (Cry,)
    view_distance: float = float("inf")
    banners: bool = True
    cries: bool = True
    every_ticks: int = 3

    def join(self, world, player):
        world.spawn(Banner(), owner=player)

    def step(self, world, dt):
        for banner in world.all(Banner):
            if banner.owner is None:
                banner.x += 1
                banner.lit = banner.x % 7 < 3  # It keeps coming back to its default.
                if banner.x > 25:
                    world.remove(banner)
        if world.is_server and world.tick % self.every_ticks == 0:
            chance = random.Random(world.tick)
            if self.banners:
                world.spawn(Banner(text="".join(chance.choices(LETTERS, k=60))))
            if self.cries:
                world.emit(Cry(tick=world.tick, text="".join(chance.choices(LETTERS, k=60))))


def banners(world):
    return [(each.id, each.x, each.text, each.lit) for each in world.all(Banner)]


class Watcher:
    """Plays one client, and checks each snapshot against what the server had in its tick."""

    def __init__(self, game, link, prediction="off", seed=1):
        self.match = lab.Match(game, seed=seed)
        self.client = self.match.join("Ann", link=link, prediction=prediction)
        self.cries, self._truths = [], {}
        self.play(3)

    def play(self, seconds):
        """Returns the client's newest tick after each of the server's."""
        ticks = []
        for _ in range(round(seconds / TICK_S)):
            self.match.advance(TICK_S)
            self._truths[self.match.world.tick] = banners(self.match.world)
            self.cries += [cry.tick for cry in self.client.update(Keys()).events(Cry)]
            confirmed = self.client.confirmed
            if len(self._truths) > 60:  # By now it has joined, and nothing is deferred.
                assert banners(confirmed) == self._truths[confirmed.tick]
            ticks.append(confirmed.tick)
        return ticks

    def bytes_in(self, seconds):
        before = self.client.stats.bytes_down
        self.play(seconds)
        return self.client.stats.bytes_down - before

    def longest_wait_around_outage(self, lost_ticks):
        """The most ticks for which the client's newest snapshot stayed the same."""
        link = self.client.link
        self.client.link = lab.Link(rtt_ms=link.rtt_ms, loss=1)
        ticks = self.play(lost_ticks * TICK_S)
        self.client.link = link
        ticks += self.play(1)
        return max(map(ticks.count, ticks))


@pytest.mark.parametrize("kind", ["banners", "cries"])
def test_a_long_round_trip_does_not_multiply_what_new_things_cost(kind):
    def extra_bytes(rtt_ms):
        busy = Parade(banners=kind == "banners", cries=kind == "cries", every_ticks=20)
        games = busy, Parade(banners=False, cries=False)
        spent = [Watcher(game, lab.Link(rtt_ms=rtt_ms)).bytes_in(4) for game in games]
        return spent[0] - spent[1]

    assert 3 < extra_bytes(600) / extra_bytes(0) < 12  # A round trip is 19 snapshots.


@pytest.mark.parametrize("prediction", ["off", "full", "server"])
@pytest.mark.parametrize("view_distance", [500, float("inf")])
def test_every_row_is_right_and_every_event_comes_once_under_loss(prediction, view_distance):
    link = lab.Link(rtt_ms=300, jitter_ms=20, loss=0.1, burst=1.5, reorder=0.02, duplicate=0.02)
    watcher = Watcher(Parade(view_distance=view_distance, every_ticks=6), link, prediction)
    watcher.play(12)
    assert watcher.cries == list(range(watcher.cries[0], watcher.cries[-1] + 1, 6))
    assert watcher.cries[-1] > watcher.match.world.tick - 30


@pytest.mark.parametrize("phase", range(3))
def test_a_short_run_of_losses_delays_nothing_beyond_the_next_snapshot(phase):
    watcher = Watcher(Parade(), lab.Link(rtt_ms=400))
    watcher.play(phase * TICK_S)
    assert watcher.longest_wait_around_outage(2) == 2 + 1


def test_an_unforeseen_run_costs_at_most_two_snapshots_and_only_the_first_time():
    firsts = []
    for phase in range(3):
        watcher = Watcher(Parade(), lab.Link(rtt_ms=400))
        watcher.play(phase * TICK_S)
        firsts.append(watcher.longest_wait_around_outage(4))
        for _ in range(3):
            assert watcher.longest_wait_around_outage(4) == 4 + 1
    assert sorted(firsts) == [4 + 1, 4 + 2, 4 + 3]


def test_a_game_with_little_that_is_new_never_pays_for_a_run_of_losses():
    for phase in range(3):
        watcher = Watcher(Parade(banners=False, cries=False), lab.Link(rtt_ms=400))
        watcher.play(phase * TICK_S)
        assert watcher.longest_wait_around_outage(6) == 6 + 1


@pytest.mark.parametrize("lost_ticks", [15, 30, 60])
def test_an_outage_neither_ends_brief_snapshots_nor_counts_as_bad_packets(lost_ticks):
    watcher = Watcher(Parade(), lab.Link(rtt_ms=300))
    before, bad_packets = watcher.bytes_in(3), watcher.client.stats.bad_packets
    watcher.longest_wait_around_outage(lost_ticks)
    watcher.play(3)
    assert watcher.bytes_in(3) < 1.1 * before
    assert watcher.client.stats.bad_packets == bad_packets
