"""View reports, into the server's record of what their sender claims."""

import foretick as ft
from foretick.server.shots.claims import ViewClaims
from foretick.wire.inputs import InputPacket
from foretick.wire.snapshot import Snapshot
from foretick.wire.view_report import MODES, SUBTICKS, ViewChange, ViewReport, encode_report
from foretick.world.layout import row_of
from foretick.world.schema import Schema

TICK, LEAD, PACKETS = 70_000, 6, 4


class Trigger(ft.Input):
    fire: bool = ft.field(default=False, once=True, aimed=True)


class Shootout(ft.Game[Trigger]):
    pass


SCHEMA = Schema(Shootout)


def report(tick: int, mode: str) -> bytes:
    then, hints = (tick + LEAD - 2) * SUBTICKS + 9, ((2, tick + 3),)
    change = ViewChange(tick, then, 32, 8 * SUBTICKS, True, mode, 0, hints)
    return encode_report(ViewReport([change], [(tick + LEAD, then + 32)]), tick)


def seeds() -> list[bytes]:
    return [report(TICK, mode) for mode in MODES]


def run(data: bytes) -> None:
    """The data follows an honest report, and is repeated, since each is relative to its packet."""
    claims = ViewClaims(SCHEMA, 30, 50, lambda player_id: True)
    for tick in range(TICK, TICK + PACKETS):
        claims.on_snapshot_sent(Snapshot(tick, [[] for _ in SCHEMA.tables]))
        packet, stamp = InputPacket(), tick + LEAD
        packet.newest, packet.stamps, packet.rows = tick, [stamp], [row_of([1, 1])]
        packet.view_report = report(tick, "full") if tick == TICK else data
        claims.on_packet(packet)
        if stamp in claims.aims:
            assert stamp - 2 <= claims.aims[stamp].clock / SUBTICKS <= stamp - 1
        views = [change.view for change in claims.changes]
        assert all(TICK <= view.snapshot <= tick and view.then < stamp * SUBTICKS for view in views)
        assert [view.then for view in views] == sorted(view.then for view in views)
        assert views[-1].snapshot >= tick - 1
