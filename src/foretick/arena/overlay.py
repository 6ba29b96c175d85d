"""What the network is doing, from `client.stats` and `client.peers`."""

from collections import deque

from pygame import Color, Rect

import foretick as ft
from foretick.arena.canvas import BAD, FAINT, GOLD, GOOD, MARGIN, SMALL, TEXT, Canvas
from foretick.arena.hud import PADDING
from foretick.arena.rules import Arena

ROW_HEIGHT = 17
MAX_PEERS = 3
RATE_SECONDS = 2.0  # bandwidth is the mean over this long
REFRESH_SECONDS = 0.25  # figures that changed in every frame could not be read
KBIT_PER_BYTE = 8 / 1000

Row = tuple[str, str, Color]


class Overlay:
    """The panel of network figures."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.totals: deque[tuple[float, int, int]] = deque()  # seconds, bytes up, bytes down
        self.costs_ms: dict[str, float] = {}  # of each mode, when it was last in use
        self.shown: tuple[list[Row], float] = [], 0.0  # the rows, and the frame rate
        self.refresh_at = 0.0

    def update(self, client: ft.Client[Arena], dt: float) -> None:
        stats = client.stats
        self.seconds += dt
        self.totals.append((self.seconds, stats.bytes_up, stats.bytes_down))
        if stats.prediction != "off":
            self.costs_ms[stats.prediction] = stats.prediction_ms
        while self.seconds - self.totals[0][0] > RATE_SECONDS:
            self.totals.popleft()

    def rows(self, client: ft.Client[Arena]) -> list[Row]:
        stats, timing = client.stats, client.stats.timing
        seconds, up, down = (b - a for a, b in zip(self.totals[0], self.totals[-1], strict=True))
        to_kbps = KBIT_PER_BYTE / seconds if seconds else 0
        mode = stats.prediction
        if client.prediction != mode:
            mode = f"{client.prediction}: {mode}"
        early = f"{timing.min_ms:.0f} / {timing.mean_ms:.0f} / {timing.max_ms:.0f}"
        rows = [
            ("Prediction", mode, BAD if stats.prediction == "off" else GOOD),
        ]
        for tried, cost_ms in self.costs_ms.items():
            colour = TEXT if tried == stats.prediction else FAINT
            rows.append((f"  {tried} costs", f"{cost_ms:.2f} ms a frame", colour))
        rows += [
            ("Simulated lag", f"{client.link.rtt_ms:.0f} ms" if client.link else "none", GOLD),
            ("Round trip", f"{stats.rtt_ms:.0f} ms", TEXT),
            ("Lead", f"{stats.lead_ms:.0f} ms", TEXT),
            ("Inputs arrive early by", "ms", FAINT),
            ("  min / mean / max", early, BAD if timing.min_ms < 0 else TEXT),
            ("Late inputs", str(stats.late_inputs), TEXT),
            ("Corrections", str(stats.corrections), TEXT),
            ("Up / down", f"{up * to_kbps:.1f} / {down * to_kbps:.1f} kbit/s", TEXT),
        ]
        if stats.input_delay_ms:
            rows.append(("Input delay", f"{stats.input_delay_ms:.0f} ms", TEXT))
        for peer in client.peers[:MAX_PEERS]:
            if peer.state == "sharing":
                rows.append((f"Peer {peer.player.name}", f"{peer.gain_ms:.0f} ms sooner", GOOD))
            else:
                rows += [(f"Peer {peer.player.name}", peer.state, GOLD), ("", peer.reason, FAINT)]
        return rows

    def draw(self, canvas: Canvas, client: ft.Client[Arena], fps: float) -> None:
        if self.seconds >= self.refresh_at:
            self.shown, self.refresh_at = (self.rows(client), fps), self.seconds + REFRESH_SECONDS
        rows, fps = self.shown
        height = (len(rows) + 1) * ROW_HEIGHT + 3 * MARGIN
        box = canvas.sidebar.move_to(height=height, bottom=canvas.sidebar.bottom)
        canvas.keep("overlay", box, self.shown, lambda: self.paint(canvas, box, rows, fps))

    def paint(self, canvas: Canvas, box: Rect, rows: list[Row], fps: float) -> None:
        canvas.panel(box)
        row = Rect(box.x + PADDING, box.y + MARGIN, box.w - 2 * PADDING, ROW_HEIGHT)
        canvas.text("Network", midleft=row.midleft)
        canvas.text(f"{fps:.0f} fps", FAINT, SMALL, midright=row.midright)
        row.y += MARGIN
        for name, value, colour in rows:
            row.y += ROW_HEIGHT
            name = canvas.shorten(name, SMALL, row.width * 2 // 3)
            used = canvas.text(name, FAINT, SMALL, midleft=row.midleft).width + MARGIN
            value = canvas.shorten(value, SMALL, row.width - used)
            canvas.text(value, colour, SMALL, midright=row.midright)
