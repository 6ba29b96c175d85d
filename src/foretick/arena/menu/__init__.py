"""The way into a match: play against bots, host, or join. Start reading at `screens.py`."""
