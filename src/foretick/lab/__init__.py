"""The real server, clients and bytes, on a simulated network and a virtual clock."""

from foretick.lab.checking.sync_test import check
from foretick.lab.match import Match
from foretick.link import Link

__all__ = ["Link", "Match", "check"]
