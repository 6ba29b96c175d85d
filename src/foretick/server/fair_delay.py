"""A host has no lag of its own. One who asks to play fair is told how much the others have."""

from __future__ import annotations

import statistics

from foretick.server.remote_client import RemoteClient
from foretick.wire import messages


def send_fair_delay(remotes: list[RemoteClient]) -> None:
    """Tells each client that asked for it the median round trip of those that did not."""
    for remote in [each for each in remotes if each.options.fair]:
        others = [each for each in remotes if not each.options.fair and each.session.connected]
        rtts = [each.sender.congestion.rtt for each in others if each.sender.congestion.rtt]
        remote.send_reliable(messages.FairDelay(round(1000 * statistics.median(rtts or [0]))))
