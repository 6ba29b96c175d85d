"""From the first packet to a playing client.

Both ends must declare the same game. The server then sends its settings, a first snapshot, and a
first report, from which the client learns the time.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Generic, TypeVar

from foretick.client.client import Client, keep_alive
from foretick.client.connection import ConditionedCarrier, ServerConnection
from foretick.client.prediction import modes
from foretick.client.stats import Route
from foretick.model.game import Game
from foretick.model.player import check_name
from foretick.transport import Address, Clock, Dialer, Entropy, Identity
from foretick.wire import messages
from foretick.world.schema import Schema

G = TypeVar("G", bound=Game[Any])

PATIENCE_S = 45.0  # The transport gives up sooner on a server that does not answer at all.


class Joining(Generic[G]):
    """A client that is not yet playing. Call `poll` until it gives the `Client`."""

    def __init__(
        self,
        game: type[G],
        carrier: ConditionedCarrier,
        clock: Clock,
        entropy: Entropy,
        *,
        name: str,
        address: Address | None = None,
        fingerprint: str | None = None,
        password: str | None = None,
        token: bytes | None = None,
        identity: Identity | None = None,
        prediction: str = "auto",
        share_inputs: bool = False,
        fair: bool = False,
        invite: str = "",
        route: Route | None = None,
    ) -> None:
        if not (isinstance(game, type) and issubclass(game, Game)):
            hint = f"; write {type(game).__name__}" if isinstance(game, Game) else ""
            raise TypeError(f"Joining takes a subclass of ft.Game, not {game!r:.60}{hint}.")
        self._schema = Schema(game)
        modes.checked(prediction, self._schema)
        self._new_client: partial[Client[G]] = partial(
            Client,
            prediction=prediction,
            share_inputs=share_inputs,
            fair=fair,
            invite=invite,
            route=route or Route(),
        )
        digest = messages.names_digest(self._schema)
        hello = messages.Hello(messages.PROTOCOL, digest, check_name(name))
        dial = partial(
            Dialer,
            address=address,
            fingerprint=fingerprint,
            password=password,
            token=token,
            identity=identity,
        )
        self._connection = ServerConnection(carrier, clock, entropy, dial)
        self._connection.send_reliable(hello)
        self._deadline = clock.now() + PATIENCE_S
        self._client: Client[G] | None = None

    def poll(self) -> Client[G] | None:
        """The client, once it is admitted. Raises `Disconnected` if it will not be."""
        connection = self._connection
        now = connection.clock.now()
        if self._client is None:
            connection.receive(now)
            self._read_messages()
            connection.flush(now)
        if self._client is not None and keep_alive(self._client):
            connection.on_joined()
            return self._client
        if now > self._deadline:
            connection.close("The server answered, but never started the match; try again.")
        connection.check()
        return None

    def _read_messages(self) -> None:
        for message in self._connection.messages():
            if isinstance(message, messages.Names):
                if reason := self._disagreement(message):
                    self._connection.close(reason)
                    return
            elif isinstance(message, messages.Welcome):
                self._client = self._new_client(self._connection, self._schema, message)
                return

    def _disagreement(self, theirs: messages.Names) -> str | None:
        if theirs.protocol != messages.PROTOCOL:
            older = "the server" if theirs.protocol < messages.PROTOCOL else "this game"
            return f"The server runs another version of Foretick; update {older}."
        return messages.disagreement(self._schema, theirs.table)
