"""From the first packet to a playing client.

Both ends must declare the same game. The server then sends its settings, a first snapshot, and a
first report, from which the client learns the time.
"""

from __future__ import annotations

import math
from collections.abc import Generator
from typing import Any, Generic, NamedTuple, TypeVar

from foretick.client.client import Client, amount_loaded, keep_alive, on_welcome
from foretick.client.connection import ConditionedCarrier, Disconnected, ServerConnection
from foretick.client.prediction import modes
from foretick.client.stats import Route
from foretick.model.game import Game
from foretick.model.player import check_name
from foretick.transport import Address, Clock, Entropy, Identity
from foretick.wire import messages
from foretick.world.schema import Schema

G = TypeVar("G", bound=Game[Any])

PATIENCE_S = 45.0  # The transport gives up sooner on a server that does not answer at all.

_DIALLED, _CONNECTED, _WELCOMED = 0.05, 0.15, 0.2  # The progress at each step on the way.
_HALF_LOADED = 30_000  # Nobody knows how large the world is, so progress only slows as it comes.


class Destination(NamedTuple):
    """A server, and what to show it."""

    address: Address | None = None
    fingerprint: str | None = None
    password: str | None = None
    token: bytes | None = None
    identity: Identity | None = None


# It yields while it has to wait, so that it never blocks, and may raise `Disconnected`.
Search = Generator[None, None, Destination]


class Joining(Generic[G]):
    """Takes `client` from connecting to playing. The client's `update` polls it, or anyone may."""

    def __init__(
        self,
        game: type[G],
        carrier: ConditionedCarrier,
        clock: Clock,
        entropy: Entropy,
        destination: Destination | Search,
        *,
        name: str,
        prediction: str = "auto",
        share_inputs: bool = False,
        fair: bool = False,
        invite: str = "",
        route: Route | None = None,
    ) -> None:
        if not (isinstance(game, type) and issubclass(game, Game)):
            hint = f"; write {type(game).__name__}" if isinstance(game, Game) else ""
            raise TypeError(f"Joining takes a subclass of ft.Game, not {game!r:.60}{hint}.")
        self.progress = 0.0  # It never falls, and is 1 only once the client plays.
        self._loaded = 0  # A large world on a slow link is waited for while more of it comes.
        self._schema = Schema(game)
        modes.checked(prediction, self._schema)
        digest = messages.names_digest(self._schema)
        hello = messages.Hello(messages.PROTOCOL, digest, check_name(name))
        self._connection = connection = ServerConnection(carrier, clock, entropy)
        connection.send_reliable(hello)
        self._share_inputs = share_inputs
        self._deadline = math.inf
        self.client: Client[G] = Client(
            connection,
            self._schema,
            self,
            prediction=prediction,
            fair=fair,
            invite=invite,
            route=route or Route(),
        )
        self._search: Search | None = None
        if isinstance(destination, Destination):
            self._dial(destination)
        else:
            self._search = destination

    def poll(self) -> Client[G] | None:
        """The client, once it plays. Raises `Disconnected` if it will not."""
        connection = self._connection
        connection.check()
        if self._search is not None:
            self._look_for_the_server(self._search)
        now = connection.clock.now()
        if self._search is None and self.progress < _WELCOMED:
            connection.receive(now)
            is_connected = connection.dialer.status == "connected"
            self.progress = max(self.progress, _CONNECTED if is_connected else _DIALLED)
            self._read_messages()
            connection.flush(now)
        if self.progress >= _WELCOMED and keep_alive(self.client):
            connection.on_joined()
            self.progress = 1.0
            return self.client
        if self.progress >= _WELCOMED and (loaded := amount_loaded(self.client)) > self._loaded:
            self._loaded, self._deadline = loaded, now + PATIENCE_S
            self.progress = 1 - (1 - _WELCOMED) * _HALF_LOADED / (_HALF_LOADED + loaded)
        if now > self._deadline:
            connection.close("The server answered, but never started the match; try again.")
        connection.check()
        return None

    def _look_for_the_server(self, search: Search) -> None:
        try:
            next(search)
        except StopIteration as found:
            self._dial(found.value)
        except Disconnected as error:
            self._connection.close(error.reason)

    def _dial(self, destination: Destination) -> None:
        now = self._connection.clock.now()
        self._connection.dialer.dial(now, *destination)
        self._search, self._deadline = None, now + PATIENCE_S

    def _read_messages(self) -> None:
        for message in self._connection.messages():
            if isinstance(message, messages.Names):
                if reason := self._disagreement(message):
                    self._connection.close(reason)
                    return
            elif isinstance(message, messages.Welcome):
                on_welcome(self.client, message, self._share_inputs)
                self.progress = _WELCOMED
                return

    def _disagreement(self, theirs: messages.Names) -> str | None:
        if theirs.protocol != messages.PROTOCOL:
            older = "the server" if theirs.protocol < messages.PROTOCOL else "this game"
            return f"The server runs another version of Foretick; update {older}."
        return messages.disagreement(self._schema, theirs.table)
