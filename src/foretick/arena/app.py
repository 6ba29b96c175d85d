"""The window and the loop: read the keys, update the client, draw the view."""

import dataclasses
import math
import os

import pygame
from pygame import Vector2

import foretick as ft
from foretick import lab
from foretick.arena.canvas import FAINT, GOLD, LARGE, MARGIN, SMALL, TEXT, crosshair
from foretick.arena.drawing import Scene, draw, draw_ghosts
from foretick.arena.hud import draw_banner
from foretick.arena.menu import system
from foretick.arena.overlay import Overlay
from foretick.arena.rules import Arena
from foretick.arena.sound import Sounds
from foretick.arena.state import MAX_CHAT_LENGTH, Controls, Pawn, Say, Spectate

WINDOW_SIZE = (1280, 688)
FRAME_RATE = 60
LAG_MS = {pygame.K_1: 0, pygame.K_2: 50, pygame.K_3: 150, pygame.K_4: 300, pygame.K_5: 500}
MODES = {
    "auto": "the best mode that fits the frame",
    "full": "the whole world is re-simulated",
    "coarse": "what is far is re-simulated in long steps",
    "nearby": "what is far is drawn from snapshots",
    "server": "what is far is predicted by the server",
}
HELP = {
    "WASD": "move",
    "Mouse": "aim, fire",
    "1-5": "lag",
    "G": "ghosts",
    "P": "prediction off/on",
    "M": "mode",
    "Enter": "chat",
    "V": "watch",
    "C": "copy invite",
    "N": "mute",
    "Esc": "leave",
}
ENTER = (pygame.K_RETURN, pygame.K_KP_ENTER)
UNSEEN_DRIVERS = ("dummy", "offscreen")


def has_display() -> bool:
    """Whether a window would be seen. A video driver that the user has named is trusted."""
    try:
        pygame.display.init()
    except pygame.error:
        return False
    driver = pygame.display.get_driver()
    return driver not in UNSEEN_DRIVERS or driver == os.environ.get("SDL_VIDEODRIVER")


def open_window() -> pygame.Surface:
    """One that is open already is kept, at the size that the player gave it."""
    pygame.display.init()
    pygame.display.set_caption("Foretick arena")
    flags = 0 if system.IN_BROWSER else pygame.RESIZABLE  # A page scales the picture by itself.
    surface = pygame.display.get_surface() or pygame.display.set_mode(WINDOW_SIZE, flags)
    pygame.mouse.set_cursor(crosshair())
    return surface


def play(client: ft.Client[Arena], *, spectate: bool = False, seconds: float | None = None) -> None:
    """Plays in a window until the player quits, or for these seconds."""
    try:
        app = App(client)
        if spectate:
            app.watch(True)
        app.run(math.inf if seconds is None else seconds)
    finally:
        pygame.quit()


class App:
    """The window of a live match: the controls, the chat line and the keys that change the lag."""

    def __init__(self, client: ft.Client[Arena]) -> None:
        self.scene = Scene(open_window())
        self.client = client
        self.overlay = Overlay()
        self.sounds = Sounds()
        self.link = client.link or lab.Link()  # the lag keys keep its jitter and loss
        self.mode = "auto"  # what P returns to
        self.pawn: Pawn | None = None
        self.typed: str | None = None  # the chat line, while one is being written
        self.ghosts = False
        self.running = True
        self.closed = False  # Esc may lead back to a menu, but closing the window does not.
        pygame.key.set_repeat()
        if client.link:
            self.notify(f"{client.link.rtt_ms:.0f} ms of lag", "press P to feel it unpredicted")

    def run(self, seconds: float) -> None:
        clock = pygame.Clock()
        while self.running and seconds > 0:
            dt = clock.tick(FRAME_RATE) / 1000
            seconds -= dt
            self.frame(dt, clock.get_fps())
            pygame.display.flip()

    def frame(self, dt: float, fps: float) -> None:
        client, canvas = self.client, self.scene.canvas
        events = pygame.event.get()
        for event in events:
            self.handle(event)

        view = client.update(self.controls(events))
        self.pawn = view.mine(Pawn)

        draw(view, client.game, client.player, self.scene, dt)
        if self.ghosts:
            draw_ghosts(canvas, client.confirmed, view)
        if client.status == "reconnecting":
            draw_banner(canvas, "Reconnecting", GOLD, "The server has gone quiet")
        self.overlay.update(client, dt)
        self.overlay.draw(canvas, client, fps)
        canvas.keep("footer", canvas.footer, (self.typed, client.code), self.draw_footer)
        self.sounds.update(view, client.player)

    def controls(self, events: list[pygame.Event]) -> Controls:
        if self.pawn is None:
            return Controls()
        mouse = self.scene.canvas.tile(pygame.mouse.get_pos())
        aim = (mouse - self.pawn.pos).as_polar()[1]
        if self.typed is not None:
            return Controls(aim=aim)
        keys = pygame.key.get_pressed()
        # A quick click is over before the frame begins, and shows only as an event.
        clicked = any(e.type == pygame.MOUSEBUTTONDOWN and e.button == 1 for e in events)
        tapped = any(e.type == pygame.KEYDOWN and e.key == pygame.K_SPACE for e in events)
        return Controls(
            move_x=(keys[pygame.K_d] or keys[pygame.K_RIGHT])
            - (keys[pygame.K_a] or keys[pygame.K_LEFT]),
            move_y=(keys[pygame.K_s] or keys[pygame.K_DOWN])
            - (keys[pygame.K_w] or keys[pygame.K_UP]),
            aim=aim,
            fire=clicked or tapped or pygame.mouse.get_pressed()[0] or keys[pygame.K_SPACE],
        )

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.QUIT:
            self.running, self.closed = False, True
        elif self.typed is None:
            if event.type == pygame.KEYDOWN:
                self.press(event.key)
        elif event.type == pygame.TEXTINPUT:
            self.typed = (self.typed + event.text)[:MAX_CHAT_LENGTH]
        elif event.type == pygame.KEYDOWN:
            if event.key == pygame.K_BACKSPACE:
                self.typed = self.typed[:-1]
            elif event.key in ENTER:
                self.client.send(Say(text=self.typed))
                self.typed = None
            elif event.key == pygame.K_ESCAPE:
                self.typed = None

    def press(self, key: int) -> None:
        client = self.client
        if key in LAG_MS:
            lag_ms = LAG_MS[key]
            client.link = dataclasses.replace(self.link, rtt_ms=lag_ms) if lag_ms else None
            self.notify(f"{lag_ms} ms of lag", "is added to the real round trip")
        elif key == pygame.K_g:
            self.ghosts = not self.ghosts
            self.notify(f"Ghosts {'on' if self.ghosts else 'off'}", "they show the last snapshot")
        elif key == pygame.K_p:
            self.predict(self.mode if client.prediction == "off" else "off")
        elif key == pygame.K_m:
            modes = list(MODES)
            self.mode = modes[(modes.index(self.mode) + 1) % len(modes)]
            self.predict(self.mode)
        elif key in ENTER:
            self.typed = ""
        elif key == pygame.K_v:
            self.watch(self.pawn is not None)
        elif key == pygame.K_c:
            way_in = client.url or client.code or client.invite
            self.notify("Copied" if system.copy(way_in) else "Friends join with", way_in)
        elif key == pygame.K_n:
            self.sounds.muted = not self.sounds.muted
        elif key == pygame.K_ESCAPE:
            self.running = False

    def predict(self, mode: str) -> None:
        self.client.prediction = mode
        self.notify(f"Prediction: {mode}", MODES.get(mode, "every key waits for the server"))

    def watch(self, watching: bool) -> None:
        """A spectator has nothing to react to, so sees what really happened, a little later."""
        self.client.send(Spectate(watching=watching))
        self.client.prediction = "off" if watching else self.mode

    def notify(self, title: str, note: str) -> None:
        self.scene.feed.notify(title, note)

    def draw_footer(self) -> None:
        canvas = self.scene.canvas
        pen = Vector2(canvas.footer.midleft) + Vector2(2 * MARGIN, 0)
        if self.typed is not None:
            pen.x = canvas.text("Say: ", GOLD, midleft=pen).right
            canvas.text(self.typed + "_", midleft=pen)
            return
        for keys, action in HELP.items():
            pen.x = canvas.text(keys, TEXT, SMALL, midleft=pen).right + MARGIN / 2
            pen.x = canvas.text(action, FAINT, SMALL, midleft=pen).right + 2 * MARGIN
        code, end = self.client.code, Vector2(canvas.footer.midright) - Vector2(2 * MARGIN, 0)
        way_in, size = (f"Code {code}", LARGE) if code else (self.client.invite, SMALL)
        canvas.text(canvas.shorten(way_in, size, int(end.x - pen.x)), GOLD, size, midright=end)
