"""The menu. Each screen is a method with a loop, and going back is returning from it.

    home ── play against bots ── starting ────────────────── play
         ├─ host_form ────────── starting ── waiting_room ── play
         └─ join_form ────────── (ask_password) ── joining ── play

A failure is an `ft.Disconnected`. It passes up to the nearest form, which shows its sentence.
"""

import contextlib
import importlib.util
import logging
import math
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pygame

import foretick as ft
from foretick.arena.app import App
from foretick.arena.canvas import FAINT, HUGE, NORMAL, colour_of
from foretick.arena.menu import system
from foretick.arena.menu.identity import free_identity
from foretick.arena.menu.widgets import BACK, MAX_NAME_LENGTH, Closed, Widgets
from foretick.arena.rules import Arena
from foretick.arena.state import Controls, Spectate

Client = ft.Client[Arena]

BOT_COUNTS = (0, 2, 4, 8)
PRACTICE_BOTS = 4
MAX_TEXT_LENGTH = 300
MATCHES_ON_A_PAGE = 4
MAX_NAMES_SHOWN = 12
ONLINE_PACKAGES = ("aioice", "ifaddr", "websockets", "zeroconf")
PASSWORD_NEEDED, WRONG_PASSWORD = "This server needs a password.", "The password is wrong."
LOOKS_LIKE_A_CODE = re.compile(r"([\s-]*[b-df-hj-np-tv-z\d]){6}", re.IGNORECASE)

NO_EXTRA = "Codes and the LAN list need Foretick's online extra. Invites work without it."
NO_RENDEZVOUS = "For join codes, start with --rendezvous URL, or set FORETICK_RENDEZVOUS."
INVITE_REACH = "Friends outside your network need its public address, and a forwarded port."


@dataclass
class Network:
    """What the command line says about reaching other players. See `ft.host`."""

    rendezvous: str | None = None
    address: str = ""
    public_address: str | None = None
    open_port: bool = False
    browsers: bool | str = False


def run_menu(game: Arena, name: str, network: Network, seconds: float | None = None) -> None:
    """Shows the menu until the player quits, or for these seconds."""
    ui = Widgets(game.map, math.inf if seconds is None else seconds)
    log, warnings = logging.getLogger("foretick"), ShowWarnings(ui)
    log.addHandler(warnings)
    try:
        with contextlib.suppress(Closed):
            Menu(ui, game, name, network).home()
    finally:
        log.removeHandler(warnings)
        pygame.quit()


class ShowWarnings(logging.Handler):
    """Trouble that ends no match, such as a rendezvous that has gone down, is only logged."""

    def __init__(self, ui: Widgets) -> None:
        super().__init__(logging.WARNING)
        self.ui = ui

    def emit(self, record: logging.LogRecord) -> None:
        self.ui.trouble = record.getMessage()


class Menu:
    """The screens, and what the player has entered on them."""

    def __init__(self, ui: Widgets, game: Arena, name: str, network: Network) -> None:
        self.ui = ui
        self.game = game
        self.name = name
        self.network = network
        self.has_extra = all(map(importlib.util.find_spec, ONLINE_PACKAGES))
        self.has_gateway = importlib.util.find_spec("aiortc") is not None
        self.rendezvous = network.rendezvous if self.has_extra else None
        self.why_no_codes = NO_RENDEZVOUS if self.has_extra else NO_EXTRA
        self.address = ""  # It is kept, so that joining again after a failure takes one key.
        # With one thread, a cancelled server has freed its port before the next one starts.
        self.starter = ThreadPoolExecutor(max_workers=1)

    @contextlib.contextmanager
    def showing_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # a `Disconnected`, or a bad name
            self.ui.trouble = str(error)

    def home(self) -> None:
        ui = self.ui
        screens = {"bots": self.practise, "host": self.host_form, "join": self.join_form}
        while True:
            ui.begin("Foretick arena")
            ui.note("A rocket deathmatch on two floors.")
            ui.button("Play against bots", "bots")
            ui.button("Host a match", "host")
            ui.button("Join a match", "join")
            self.name = ui.text_box("Your name", self.name, MAX_NAME_LENGTH)
            ui.heading("")
            ui.button("Quit", BACK)
            if not self.has_extra:
                ui.note(NO_EXTRA)
            choice = ui.end()
            if choice == BACK:
                return
            if choice in screens:
                self.name = self.name.strip() or "Player"
                with self.showing_failure():
                    screens[choice]()

    def practise(self) -> None:
        game = ft.replace(self.game, bots=PRACTICE_BOTS)
        if client := self.starting(partial(ft.host, game, "127.0.0.1:0", name=self.name)):
            with client:
                self.play(client)

    def host_form(self) -> None:
        ui, client = self.ui, None
        password, bots, listed, with_code = "", 0, self.has_extra, bool(self.rendezvous)
        with_link = bool(self.network.browsers)
        while client is None:
            ui.begin("Host a match")
            ui.button("Start", "start")
            password = ui.text_box(
                "A password, if you want one", password, MAX_TEXT_LENGTH, "start", secret=True
            )
            ui.heading("Options")
            ui.button("Bots", "bots", str(bots))
            if self.has_extra:
                ui.button("List it on this network", "listed", "yes" if listed else "no")
            if self.rendezvous:
                ui.button("Get a join code", "code", "yes" if with_code else "no")
            else:
                ui.note(self.why_no_codes)
            if with_code and self.has_gateway:
                ui.button("Get a link for browsers", "link", "yes" if with_link else "no")
            ui.heading("")
            ui.button("Back", BACK)
            choice = ui.end()
            if choice == BACK:
                return
            if choice == "bots":
                bots = next((count for count in BOT_COUNTS if count > bots), 0)
            elif choice == "listed":
                listed = not listed
            elif choice == "code":
                with_code = not with_code
            elif choice == "link":
                with_link = not with_link
            elif choice == "start":
                host = partial(
                    ft.host,
                    ft.replace(self.game, bots=bots),
                    self.network.address,
                    name=self.name,
                    password=password or None,
                    fair=True,
                    public_address=self.network.public_address,
                    open_port=self.network.open_port,
                    rendezvous=self.rendezvous if with_code else None,
                    browsers=with_code and with_link and (self.network.browsers or True),
                    announce=f"{self.name}'s match" if listed else None,
                )
                with self.showing_failure():
                    client = self.starting(host)
        with client:
            if self.waiting_room(client):
                self.play(client)

    def starting(self, host: Callable[[], Client]) -> Client | None:
        """`ft.host` blocks until its server is up, so it runs on a thread. None if cancelled."""
        ui, started = self.ui, self.starter.submit(host)
        try:
            while not started.done():
                ui.begin("Starting")
                ui.note("The server is starting.")
                ui.bar(pygame.time.get_ticks() % 1500 / 1500)
                ui.button("Cancel", BACK)
                if ui.end() == BACK:
                    started.add_done_callback(close_unwanted)
                    return None
        except Closed:
            started.add_done_callback(close_unwanted)
            raise
        return started.result()

    def waiting_room(self, client: Client) -> bool:
        """Whether the host goes on to play. Meanwhile they watch, so that nobody shoots them."""
        ui, copied = self.ui, ""
        client.send(Spectate(watching=True))
        while True:
            players = client.update(Controls()).players
            ui.begin("Your match is open")
            ui.heading("Friends join with this " + ("code" if client.code else "invite"))
            ui.display(client.code or client.invite, HUGE + 30 if client.code else NORMAL + 4)
            if client.url:
                ui.note(f"Or in a browser, at {client.url.partition('#')[0]}")
            if not client.code and not self.network.public_address:
                ui.note(INVITE_REACH)
            ui.button("Play", "play")
            ways_in = {"link": client.url, "code": client.code, "invite": client.invite}
            for way, text in ways_in.items():
                if text:
                    ui.button(f"Copy the {way}", way, "copied" if copied == text else "")
            ui.button("End the match", BACK)
            ui.heading(f"Who is in: {len(players)}")
            people_first = sorted(players, key=lambda player: player.is_bot)[:MAX_NAMES_SHOWN]
            ui.names([(describe(p), colour_of(p) if p.connected else FAINT) for p in people_first])
            choice = ui.end()
            if choice == BACK:
                return False
            if choice == "play":
                client.send(Spectate(watching=False))
                return True
            if choice:
                copied = ways_in[choice] or ""
                system.copy(copied)

    def join_form(self) -> None:
        while wanted := self.choose_match():
            with free_identity() as identity:
                client = None
                with self.showing_failure():
                    client = self.get_in(*wanted, identity)
                if client:
                    with client:
                        return self.play(client)

    def choose_match(self) -> tuple[str, bool] | None:
        """An address, and whether it is known to need a password. None if the player goes back."""
        ui, first = self.ui, 0
        label = "A code or an invite" if self.rendezvous else "An invite"
        with ft.discover(Arena) if self.has_extra else contextlib.nullcontext() as lan:
            while True:
                matches = lan.matches if lan else ()
                first = first if first < len(matches) else 0
                page = {match.invite: match for match in matches[first:][:MATCHES_ON_A_PAGE]}
                ui.begin("Join a match")
                self.address = ui.text_box(
                    f"{label}: type it, or paste with Ctrl+V", self.address, MAX_TEXT_LENGTH, "join"
                )
                ui.button("Join", "join")
                ui.heading("On this network")
                for invite, match in page.items():
                    lock = "password    " if match.needs_password else ""
                    ui.button(match.title, invite, f"{lock}{match.players} / {match.max_players}")
                if len(matches) > MATCHES_ON_A_PAGE:
                    ui.button("More", "more", f"{first + 1}-{first + len(page)} of {len(matches)}")
                if not matches:
                    ui.note("Looking for matches…" if lan else NO_EXTRA)
                ui.button("Back", BACK)
                choice, address = ui.end(), self.address.strip()
                if choice == BACK:
                    return None
                if choice in page:
                    return choice, page[choice].needs_password
                if choice == "more":
                    first += MATCHES_ON_A_PAGE
                elif choice == "join" and not address:
                    ui.trouble = "Type or paste what the host sent you first."
                elif choice == "join":
                    if self.rendezvous or not LOOKS_LIKE_A_CODE.fullmatch(address):
                        return address, False
                    ui.trouble = f"That looks like a code. {self.why_no_codes}"

    def get_in(self, address: str, needs_password: bool, identity: Path | None) -> Client | None:
        """Asks for a password for as long as the server wants another. None if cancelled."""
        password = None
        while True:
            if needs_password and not (password := self.ask_password()):
                return None
            client = ft.join(
                Arena,
                address,
                name=self.name,
                password=password,
                identity=identity,
                rendezvous=self.rendezvous,
                wait=False,
            )
            try:
                return client if self.joining(client, address) else None
            except ft.Disconnected as error:
                if error.reason not in (PASSWORD_NEEDED, WRONG_PASSWORD):
                    raise
                needs_password = True
                self.ui.trouble = error.reason if password else ""
            finally:
                if client.status == "connecting":
                    client.close()

    def ask_password(self) -> str | None:
        ui, password = self.ui, ""
        while True:
            ui.begin("Password")
            password = ui.text_box(
                "This match needs a password", password, MAX_TEXT_LENGTH, "join", secret=True
            )
            ui.button("Join", "join")
            ui.button("Back", BACK)
            choice = ui.end()
            if choice == BACK:
                return None
            if choice == "join" and password:
                return password

    def joining(self, client: Client, address: str) -> bool:
        """Whether the player waited until they were in."""
        ui = self.ui
        while client.status == "connecting":
            ui.begin("Joining")
            ui.display(address, NORMAL + 4)
            ui.bar(client.progress)
            ui.note(f"{client.progress:.0%}")
            ui.button("Cancel", BACK)
            if ui.end() == BACK:
                return False
            client.update(Controls())
        return True

    def play(self, client: Client) -> None:
        ui, app = self.ui, App(client)
        while app.running:
            if ui.trouble:
                app.notify("Warning", ui.trouble)
                ui.trouble = ""
            app.frame(ui.tick(), ui.clock.get_fps())
        if app.closed:
            raise Closed


def close_unwanted(started: Future[Client]) -> None:
    if started.exception() is None:
        started.result().close()


def describe(player: ft.Player) -> str:
    if player.is_host:
        return f"{player.name} (you)"
    if player.is_bot:
        return f"{player.name} (bot)"
    return player.name if player.connected else f"{player.name} (away)"
