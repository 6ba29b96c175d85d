"""The server's log, in which nothing that a player or a game wrote can start a line."""

from __future__ import annotations

import logging
import traceback

from foretick.model.player import Player
from foretick.text import one_line
from foretick.transport.rate_limit import TokenBucket

_MISFIT_LIMIT = (5, 0.1)  # lines in a burst, and then per second


def format_traceback(error: BaseException) -> str:
    """The usual traceback, with each error's text on one line, since it may quote a player."""
    # Python's own parts are the frames, and the sentences that join one error to the next.
    parts = traceback.format_exception(error)
    return "".join(
        part if part.startswith(("  File ", "\n")) else one_line(part.rstrip()) + "\n"
        for part in parts
    ).rstrip()


def _keep_to_one_line(record: logging.LogRecord) -> bool:
    text = record.getMessage()
    if one_line(text) != text:
        record.msg, record.args = one_line(text), ()
    if record.exc_info and record.exc_info[1] is not None:
        record.exc_text = format_traceback(record.exc_info[1])
    return True


log = logging.getLogger("foretick.server")
log.addFilter(_keep_to_one_line)


class MisfitLog:
    """Logs the messages that were undone, at a rate that no player can raise."""

    def __init__(self, now: float) -> None:
        self._limit = TokenBucket(*_MISFIT_LIMIT, now)
        self._left_out = 0

    def add(self, player: Player, error: Exception, now: float) -> None:
        if not self._limit.allows(now):
            self._left_out += 1
            return
        self._limit.take(1)
        more = f" {self._left_out:,} more were not logged." if self._left_out else ""
        log.warning(
            "A message from %r (player %d) was undone. %.500s%s",
            player.name,
            player.id,
            error,
            more,
        )
        self._left_out = 0
