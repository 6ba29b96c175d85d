"""Real-time multiplayer for Python games: write one `step`, and every client predicts it."""

from foretick.client.client import Client
from foretick.client.connection import Disconnected
from foretick.model.fields import field
from foretick.model.game import Game, World, replace
from foretick.model.grid import Grid
from foretick.model.player import Player
from foretick.model.records import Entity, Event, Input, Message
from foretick.replay.replay import Replay
from foretick.runtime.discover import discover
from foretick.runtime.host import host
from foretick.runtime.join import join
from foretick.runtime.serve import serve
from foretick.runtime.tokens import issue_token
from foretick.view.view import View

__all__ = [
    "Client",
    "Disconnected",
    "Entity",
    "Event",
    "Game",
    "Grid",
    "Input",
    "Message",
    "Player",
    "Replay",
    "View",
    "World",
    "discover",
    "field",
    "host",
    "issue_token",
    "join",
    "replace",
    "serve",
]
