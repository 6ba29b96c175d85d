"""The check tries each message at the ends of its ranges."""

import warnings

import pytest

import foretick as ft
from foretick import lab


class Keys(ft.Input):
    go: bool = False


class Bank(ft.Entity):
    motto: str = ""
    gold: int = 0
    shares: int = 1


class Deal(ft.Message):
    motto: str = ""
    gold: int = 0
    shares: int = ft.field(default=5, min=0, max=10**6)
    coins: tuple[int, ...] = ft.field(default=(), max_length=2000)
    partner: ft.Player | None = None


def warnings_with(rule):
    class Trusting(ft.Game[Keys]):
        entities, messages = (Bank,), (Deal,)

        def start(self, world):
            world.spawn(Bank())

        def step(self, world, dt):
            for bank in world.all(Bank):
                bank.gold //= bank.shares

        def on_message(self, world, player, message):
            rule(world, world.all(Bank)[0], message)

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        lab.check(Trusting, seconds=0.2)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (lambda _, bank, deal: setattr(bank, "motto", deal.motto), "Bank.motto"),
        (lambda _, bank, deal: setattr(bank, "gold", 2 * deal.gold), "and it is undone"),
        (lambda _, bank, deal: 1 / (2000 - len(deal.coins)), "and end the match"),
        (lambda _, bank, deal: setattr(bank, "shares", deal.shares), "the tick after on_message"),
        (lambda world, _, deal: deal.partner and world.players.index(deal.partner), "ValueError"),
    ],
)
def test_a_message_that_fails_at_an_end_of_its_range_is_warned_of(rule, words):
    (warning,) = warnings_with(rule)
    assert words in warning and "Deal(" in warning and len(warning) < 700


def test_a_game_that_tests_its_messages_raises_no_alarm():
    assert warnings_with(lambda _, bank, deal: setattr(bank, "motto", deal.motto[:64])) == []
