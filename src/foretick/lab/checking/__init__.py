"""Finds what would make a game predict badly, by playing it and simulating each tick again."""

from foretick.lab.checking.report import Report
from foretick.lab.checking.sync_test import check, examine

__all__ = ["Report", "check", "examine"]
