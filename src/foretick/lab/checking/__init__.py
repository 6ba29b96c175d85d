"""Finds what would make a game predict badly, by playing it and simulating each tick again."""
