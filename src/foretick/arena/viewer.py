"""Watching a replay: the same drawing as in a match, and a timeline in place of the controls."""

import math

import pygame
from pygame import Rect, Vector2

import foretick as ft
from foretick.arena.app import FRAME_RATE, WINDOW_SIZE
from foretick.arena.canvas import FAINT, GOLD, MARGIN, SMALL, TEXT
from foretick.arena.drawing import Scene, draw
from foretick.arena.rules import Arena
from foretick.arena.sound import Sounds
from foretick.arena.state import TICK_RATE

SLOWEST, FASTEST = 1 / 8, 16
JUMP_SECONDS = {pygame.K_LEFT: -5, pygame.K_RIGHT: 5, pygame.K_HOME: -math.inf}
STEP_SECONDS = {pygame.K_COMMA: -1 / TICK_RATE, pygame.K_PERIOD: 1 / TICK_RATE}
SPEED_FACTORS = {pygame.K_UP: 2, pygame.K_DOWN: 1 / 2}
HELP = {
    "Space": "pause",
    "Left, Right": "jump",
    ", .": "one tick",
    "Up, Down": "speed",
    "Tab": "follow",
    "N": "mute",
    "Esc": "quit",
}
TIMELINE_HEIGHT = 5


def watch(replay: ft.Replay[Arena], *, seconds: float | None = None) -> None:
    """Shows the replay in a window until the viewer quits, or for these seconds."""
    try:
        Viewer(replay).run(math.inf if seconds is None else seconds)
    finally:
        pygame.quit()


class Viewer:
    """The window of a replay, with pause, speed and seeking."""

    def __init__(self, replay: ft.Replay[Arena]) -> None:
        pygame.display.init()
        pygame.display.set_caption("Foretick arena: replay")
        pygame.key.set_repeat(350, 80)
        self.scene = Scene(pygame.display.set_mode(WINDOW_SIZE, pygame.RESIZABLE))
        self.replay = replay
        self.sounds = Sounds()
        self.players: list[ft.Player] = []
        self.dragging = False
        self.running = True

    def run(self, seconds: float) -> None:
        clock = pygame.Clock()
        while self.running and seconds > 0:
            dt = clock.tick(FRAME_RATE) / 1000
            seconds -= dt
            self.frame(dt)
            pygame.display.flip()

    def frame(self, dt: float) -> None:
        replay = self.replay
        for event in pygame.event.get():
            self.handle(event)

        before = replay.time
        view = replay.update(0 if self.dragging else dt)
        self.players = list(view.players)

        # Smoke and sparks keep the replay's time, so they slow down and stop with it.
        draw(view, replay.game, replay.player, self.scene, replay.time - before)
        self.draw_footer()
        if replay.time > before:
            self.sounds.update(view, replay.player)

    def handle(self, event: pygame.Event) -> None:
        if event.type == pygame.QUIT:
            self.running = False
        elif event.type == pygame.KEYDOWN:
            self.press(event.key)
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == 1:
            self.dragging = self.timeline().inflate(0, 3 * MARGIN).collidepoint(event.pos)
        elif event.type == pygame.MOUSEBUTTONUP:
            self.dragging = False
        if self.dragging and event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION):
            line = self.timeline()
            self.seek((event.pos[0] - line.left) / max(1, line.width) * self.replay.duration)

    def press(self, key: int) -> None:
        replay = self.replay
        if key == pygame.K_SPACE:
            replay.paused = not replay.paused
        elif key in JUMP_SECONDS:
            self.seek(replay.time + JUMP_SECONDS[key])
        elif key in STEP_SECONDS:
            replay.paused = True
            self.seek(round(replay.time * TICK_RATE) / TICK_RATE + STEP_SECONDS[key])
        elif key in SPEED_FACTORS:
            replay.speed = max(SLOWEST, min(FASTEST, replay.speed * SPEED_FACTORS[key]))
        elif key == pygame.K_TAB:
            after = replay.player.id if replay.player else 0
            replay.player = next((player for player in self.players if player.id > after), None)
        elif key == pygame.K_n:
            self.sounds.muted = not self.sounds.muted
        elif key == pygame.K_ESCAPE:
            self.running = False

    def seek(self, seconds: float) -> None:
        self.replay.seek(seconds)
        self.replay.update(0)  # so that rockets in mid-air are not taken for new ones
        self.scene = Scene(self.scene.canvas.surface)
        self.scene.canvas.fit(self.replay.game.map.size)

    def timeline(self) -> Rect:
        footer = self.scene.canvas.footer
        return footer.inflate(-4 * MARGIN, 0).move_to(top=footer.top + 4, height=TIMELINE_HEIGHT)

    def draw_footer(self) -> None:
        canvas, replay, line = self.scene.canvas, self.replay, self.timeline()
        share = replay.time / replay.duration if replay.duration else 1
        canvas.bar(line, share, GOLD)
        pygame.draw.aacircle(canvas.surface, GOLD, (line.x + share * line.w, line.centery), 5)

        pen = Vector2(line.left, (line.bottom + canvas.footer.bottom) / 2)
        for keys, action in HELP.items():
            pen.x = canvas.text(keys, TEXT, SMALL, midleft=pen).right + MARGIN / 2
            pen.x = canvas.text(action, FAINT, SMALL, midleft=pen).right + 2 * MARGIN
        state = "Paused" if replay.paused else f"{replay.speed:g}x"
        if replay.time == replay.duration:
            state = "The end" if replay.complete else "The file was cut short here"
        times = f"{minutes(replay.time)} / {minutes(replay.duration)}"
        canvas.text(f"{state}    {times}", midright=(line.right, pen.y))


def minutes(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"
