"""Both ends of a stream of snapshots, with loss, late acknowledgements, deferral and brevity."""

import hashlib
import itertools
import random

from foretick.wire.baseline import Baseline, Workspace
from foretick.wire.bits import Writer
from foretick.wire.codebook import Codebook, read_codebook
from foretick.wire.inputs import write_input_packet
from foretick.wire.snapshot import read_snapshot, write_snapshot
from foretick.world.native import row_id
from fuzz import sample

FIELDS = ["tick", "tables", "gone", "complete", "slot", "received", "consumed", "future_ticks"]


def encoded(write, *arguments):
    out = Writer()
    write(out, *arguments)
    return out.finish()


def contents(snapshot):
    lists = [list(snapshot.pending_once), list(snapshot.events), list(snapshot.notes)]
    return [getattr(snapshot, name) for name in FIELDS] + lists


def held(base):
    """Everything in a baseline that later snapshots depend on."""
    return base.tick, [(table.rows, entries(table)) for table in base.tables]


def entries(table):
    return [
        (table.place_of(e), table.earlier[e], table.span_of(e), table.stale_of(e))
        for e in range(table.count)
    ]


def defer_some(snapshot, base, chance):
    snapshot.gone, snapshot.complete = [None] * len(snapshot.tables), chance.random() < 0.5
    for index, rows in enumerate(snapshot.tables):
        if chance.random() < 0.6:
            snapshot.gone[index] = set(map(row_id, base.table(index).rows)) - set(map(row_id, rows))
            snapshot.tables[index] = [row for row in rows if chance.random() < 0.5]


def play(seed, codebook, ticks=120, first_tick=0, most_rows=6):
    """Checks each round trip, and that both baselines agree. Yields each snapshot's bytes."""
    chance = random.Random(seed)
    received = [read_codebook(sample.SCHEMA, codebook.to_bytes())]
    server, client, workspace = Baseline(0, []), Baseline(0, []), Workspace()
    baselines, unacknowledged, history = {}, [], []
    for snapshot in itertools.islice(sample.snapshots(seed, first_tick, most_rows), ticks):
        if chance.random() < 0.4:
            defer_some(snapshot, server, chance)
        relied_on = history[-chance.randint(1, 3) :] if chance.random() < 0.4 else []
        snapshot.recent = sample.recent(relied_on) if relied_on else None
        history.append(snapshot)
        data = encoded(write_snapshot, snapshot, server, codebook)
        yield data
        if chance.random() < 0.8:
            got = read_snapshot(data, client.tick or first_tick, baselines, received)
            if relied_on and client.tick < relied_on[0].tick:
                assert got is None
                continue
            if relied_on:
                snapshot.events = [each for each in snapshot.events if each[0] > relied_on[0].tick]
            assert contents(got) == contents(snapshot)
            client = baselines[got.tick] = client.apply(got.tick, got.tables, got.gone)
            unacknowledged.append(snapshot)
        while unacknowledged and chance.random() < 0.5:
            sent = unacknowledged.pop(0)
            server.advance(sent.tick, sent.tables, sent.selection, sent.gone, workspace)
            assert held(server) == held(baselines[sent.tick])


def digest(seeds):
    """Of the codebooks that are learnt, and of all that is written under them."""
    hashed = hashlib.sha256()
    for seed in seeds:
        codebook = sample.trained(seed + 100) if seed else Codebook(sample.SCHEMA)
        hashed.update(codebook.to_bytes())
        for data in play(seed, codebook, ticks=80):
            hashed.update(data)
        for packet in itertools.islice(sample.batches(seed, 1, 70_000), 60):
            hashed.update(encoded(write_input_packet, packet, codebook))
    return hashed.hexdigest()
