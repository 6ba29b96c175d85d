"""`host`: a server in a child process, and an ordinary client of it.

On a thread, the server would share the GIL with the game's drawing, and lose ticks to it.
"""

from __future__ import annotations

import logging
import math
import os
from typing import TYPE_CHECKING

from foretick.client.client import Client
from foretick.client.connection import Disconnected
from foretick.client.identity_file import IdentityPath, load_identity
from foretick.client.joining import Destination, Joining
from foretick.link import Link
from foretick.runtime import addresses, browser
from foretick.runtime.addresses import Where
from foretick.runtime.carriers.conditioner import LinkConditioner
from foretick.runtime.carriers.udp import UdpCarrier
from foretick.runtime.clock import SystemClock
from foretick.runtime.join import G, admitted
from foretick.server.options import ServerOptions
from foretick.transport import Arrival, Identity
from foretick.world.compiled import mention_fallback

if TYPE_CHECKING:
    from foretick.runtime.host.parent import ServerProcess

_REASON_WAIT_S = 1.0  # once the server's process has gone, its reason may still be on the way


def host(
    game: G,
    address: Where = "",
    *,
    name: str = "Player",
    password: str | None = None,
    identity: IdentityPath | None = None,
    fair: bool = False,
    prediction: str = "auto",
    link: Link | None = None,
    max_players: int = ServerOptions.max_players,
    share_inputs: bool = False,
    max_byte_rate: float = ServerOptions.max_byte_rate,
    max_future_ms: float | None = None,
    max_rewind_ms: float = ServerOptions.max_rewind_ms,
    public_address: Where | None = None,
    open_port: bool = False,
    rendezvous: str | None = None,
    browsers: bool | str = False,
    announce: str | None = None,
    record: str | os.PathLike[str] | None = None,
    save: str | os.PathLike[str] | None = None,
) -> Client[G]:
    """Starts a server and joins it. Friends join with the client's `invite`, `code` or `url`.

    The server ends when the client closes or this process dies. It runs in a child process, which
    imports the main script, so call this under `if __name__ == "__main__":`. `Disconnected` says
    why it could not start. With `fair`, the host waits as long for the server as the others do.
    The other options are those of `serve` and `join`.
    """
    if browser.IN_BROWSER:
        raise Disconnected(browser.CANNOT_HOST)
    # Imported here, so that `import foretick` works where there is no multiprocessing.
    from foretick.runtime.host.child import GameReference, ServerSpec
    from foretick.runtime.host.parent import ServerProcess, divert_if_child

    divert_if_child()
    mention_fallback()
    try:
        addresses.parse(address)
        addresses.parse(public_address or "")
    except ValueError as error:  # as in `join`, a player may have typed it
        raise Disconnected(str(error)) from None
    key = Identity(os.urandom(32), is_kept=False) if identity is None else load_identity(identity)
    options = ServerOptions.from_arguments(locals(), host_account=key.account)
    log_level = logging.getLogger("foretick.server").getEffectiveLevel()
    spec = ServerSpec(GameReference.pack(game), options, log_level)
    carrier = _HostCarrier(ServerProcess(spec))
    try:
        carrier.link = link
        ready = carrier.server.wait_until_ready()
        address = addresses.from_here(ready.address)
        return admitted(
            Joining(
                type(game),
                carrier,
                SystemClock(),
                os.urandom,
                Destination(address, ready.invite.fingerprint, password, identity=key),
                name=name,
                prediction=prediction,
                share_inputs=share_inputs,
                fair=fair,
                invite=str(ready.invite),
                route=carrier.server.route,
            )
        )
    except BaseException:
        carrier.close()
        raise


class _HostCarrier(LinkConditioner):
    """The host's carrier. It ends the server when it closes, and says at once if that has died."""

    def __init__(self, server: ServerProcess) -> None:
        super().__init__(UdpCarrier(timestamps=True))
        self.server = server
        self._give_up_at = math.inf

    def receive(self, most: int, /) -> list[Arrival]:
        arrivals = super().receive(most)
        if self.server.ended is not None and not arrivals:
            self._give_up_at = min(self._give_up_at, SystemClock.now() + _REASON_WAIT_S)
            if SystemClock.now() >= self._give_up_at:
                raise Disconnected(self.server.ended)
        return arrivals

    def close(self) -> None:
        super().close()
        self.server.close()
