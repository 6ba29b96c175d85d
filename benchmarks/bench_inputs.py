"""The bytes of an input packet in play, and the bits of one input, on recorded Marathon 2 games.

For the bytes, each game's players play a match in the lab. For the bits, each input is coded only
once, in packets as long as the format allows, under a codebook learnt from the other games. Each
of those packets is decoded and compared.
"""

import statistics
from pathlib import Path

from benchmarks import data as recordings
from benchmarks.data import InputRow
from benchmarks.figures import Figure
from foretick import lab
from foretick.model.fields import field
from foretick.model.game import Game
from foretick.model.player import Player
from foretick.model.records import Input
from foretick.wire.bits import Writer
from foretick.wire.codebook import Codebook, read_codebook
from foretick.wire.codebook_training import CodebookLearner
from foretick.wire.inputs import MAX_INPUTS, InputPacket, read_input_packet, write_input_packet
from foretick.world.compiled import Packer
from foretick.world.schema import Schema
from foretick.world.state import Rows

BAR_BITS = 6
PLAYER_ID = 1
LINK = lab.Link(rtt_ms=150, loss=0.02)
PLAYED_TICKS = 60 * recordings.INPUT_TICK_RATE


class Marine(Input):
    forward: int = field(min=-1, max=1)
    strafe: int = field(min=-1, max=1)
    yaw: int = field(once=True)
    pitch: int = field(once=True)
    turn_key: int = field(min=-1, max=1)
    look_key: int = field(min=-1, max=1)
    glance: int = field(min=-1, max=1)
    run: bool
    fire1: bool
    fire2: bool
    action: bool
    cycle: int = field(min=-1, max=1)
    map: bool
    mic: bool
    swim: bool


class Marathon(Game[Marine]):
    tick_rate = recordings.INPUT_TICK_RATE


SCHEMA = Schema(Marathon)


def run(data: Path | None) -> list[Figure]:
    if data is None:
        return []
    games, packet_bytes = {}, []
    for name, players in recordings.inputs(data):
        games[name] = _runs(players)
        packet_bytes += _bytes_in_play(players)
    if len(games) < 2:
        raise ValueError(f"{data / 'inputs'} needs two games: one to learn from, one to score")
    figures, all_bits, all_ticks = [], 0, 0
    for name, runs in games.items():
        codebook = _learn([rows for other in games if other != name for rows in games[other]])
        received = read_codebook(SCHEMA, codebook.to_bytes())
        bits, ticks = sum(_bits(rows, received, codebook) for rows in runs), sum(map(len, runs))
        figures.append(Figure(name, bits / ticks, "bits a tick"))
        all_bits, all_ticks = all_bits + bits, all_ticks + ticks
    return [
        Figure("UDP payload in play, mean", statistics.mean(packet_bytes), "bytes a tick"),
        Figure("the same, for the player who sent least", min(packet_bytes), "bytes a tick"),
        Figure("the same, for the player who sent most", max(packet_bytes), "bytes a tick"),
        *figures,
        Figure("all games", all_bits / all_ticks, "bits a tick", at_most=BAR_BITS),
    ]


def _values(tick: InputRow) -> dict[str, int]:
    return dict(zip(InputRow._fields[1:], tick[1:], strict=True))


def _bytes_in_play(players: list[list[InputRow]]) -> list[float]:
    """What each player sends in a tick, which is one packet, in a minute from the game's middle."""
    match = lab.Match(Marathon(), seed=1)
    clients = [match.join(link=LINK) for _ in players]
    before = [client.stats.bytes_up for client in clients]
    for tick in range(PLAYED_TICKS):
        for client, rows in zip(clients, players, strict=True):
            client.update(Marine(**_values(rows[(len(rows) // 2 + tick) % len(rows)])))
        match.advance(1 / Marathon.tick_rate)
    sent = [client.stats.bytes_up - start for client, start in zip(clients, before, strict=True)]
    return [total / PLAYED_TICKS for total in sent]


def _runs(players: list[list[InputRow]]) -> list[Rows]:
    """Each player's inputs as rows, cut to the most that a packet holds."""
    packer, runs = Packer(SCHEMA.input, Player), []
    for recorded in players:
        rows = []
        for tick in recorded:
            values = _values(tick)
            controls = Marine(**values)
            rows.append(packer.pack(controls, PLAYER_ID))
            if any(getattr(controls, name) != value for name, value in values.items()):
                raise ValueError(f"{tick} does not fit {controls}")
        runs += [rows[at : at + MAX_INPUTS] for at in range(0, len(rows), MAX_INPUTS)]
    return runs


def _learn(runs: list[Rows]) -> Codebook:
    learner = CodebookLearner(SCHEMA)
    for rows in runs:
        learner.observe_inputs(rows)
    learner.learn()
    return learner.codebook


def _bits(rows: Rows, clients: Codebook, servers: Codebook) -> int:
    """Of a whole packet, with its header."""
    packet, out = InputPacket(), Writer()
    packet.newest, packet.stamps, packet.rows = 1, list(range(2, 2 + len(rows))), rows
    write_input_packet(out, packet, clients)
    data = out.finish()
    if read_input_packet(data, [servers], 1, PLAYER_ID, 0, 0).rows != rows:
        raise AssertionError("a packet did not survive its round trip")
    return 8 * len(data)
