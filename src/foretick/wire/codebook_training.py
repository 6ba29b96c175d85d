"""Learns a codebook from the live match, so that good tables need no work from the author.

Some of the snapshots and inputs that really travel are coded a second time, by codecs that count
their keys. Old counts fade, so the tables follow the game as it changes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from foretick.wire.baseline import Baseline
from foretick.wire.bits import Writer
from foretick.wire.codebook import Codebook
from foretick.wire.huffman import ESCAPE, UNTRAINED, Code, train
from foretick.wire.inputs import write_inputs
from foretick.wire.row_delta import CONTEXTS, GROUP, Counts, RowCodec
from foretick.wire.snapshot import Snapshot, write_snapshot
from foretick.world.layout import Layout
from foretick.world.schema import Schema
from foretick.world.state import Rows

SPELLED_OUT_BITS = 12  # about what a key costs after an escape
WORTHWHILE = 0.05  # a codebook costs bytes to hand out, so it must save this share of the keys
MIN_GAIN_BITS = 100  # the evidence it takes to change whether a column is extrapolated
KEYS_IN_A_STEP = 250  # training on this many takes under a millisecond
PRIVATE_ONE_IN = 8  # a mask that names a private column is spelled out, so its escape is kept short


class CodebookLearner:
    """Counts the keys of the traffic that it is shown, and makes Huffman tables from the counts."""

    def __init__(self, schema: Schema) -> None:
        self.codebook = Codebook(schema)
        untrained = self.codebook.codecs
        counting = [RowCodec(c.layout, (), c.linear, _no_counts()) for c in untrained]
        self._counting = Codebook(schema, counting)
        self.observed_bits = 0  # since the last `learn`, as an untrained codebook would code them
        self.is_unsettled = False  # It has found better columns to predict, and has no codes yet.
        self._scratch = Writer()

    def observe_snapshot(self, snapshot: Snapshot, base: Baseline) -> None:
        self._scratch.clear()
        write_snapshot(self._scratch, snapshot, base, self._counting)
        self.observed_bits += self._scratch.position

    def observe_inputs(self, rows: Rows) -> None:
        """One player's inputs, in order."""
        self._scratch.clear()
        write_inputs(self._scratch, range(len(rows)), rows, 0, self._counting)
        self.observed_bits += self._scratch.position

    def learn(self) -> bool:
        """Replaces `codebook` if a new one would be clearly better, and says whether it did."""
        before = self.codebook
        for _ in self.learn_in_steps():
            pass
        return self.codebook is not before

    def learn_in_steps(self) -> Iterator[None]:
        """As `learn`, with a pause after each little piece. Observe nothing until it has ended."""
        schema, counting = self.codebook.schema, self._counting.codecs
        self.observed_bits = 0
        trained, faded = [], []
        old_bits = new_bits = work = 0
        changed = False
        for old, counted in zip(self.codebook.codecs, counting, strict=True):
            codes = [UNTRAINED] * len(old.codes)
            for index, counts in _public_counts(counted):
                codes[index] = train(counts)
                old_bits += _bits(old.codes[index], counts)
                new_bits += _bits(codes[index], counts)
                work += len(counts)
                if work > KEYS_IN_A_STEP:
                    work = 0
                    yield
            trained.append(RowCodec(old.layout, codes, counted.linear, links=counted.links))
            faded.append(_faded(counted, schema.input))
            changed |= _plan(counted) != _plan(old)
            work += KEYS_IN_A_STEP // 4  # Making the two codecs takes about as long.
            if work > KEYS_IN_A_STEP:
                work = 0
                yield
        self.is_unsettled = any(
            _plan(new) != _plan(old) for new, old in zip(faded, counting, strict=True)
        )
        self._counting = Codebook(schema, faded)
        if changed or new_bits < (1 - WORTHWHILE) * old_bits:
            self.codebook = Codebook(schema, trained)


def _plan(codec: RowCodec) -> object:
    return codec.linear, codec.links


def _no_counts() -> Counts:
    return defaultdict(lambda: defaultdict(int))  # Adding to a `Counter` takes three times as long.


def _counts(codec: RowCodec) -> Counts:
    assert codec.counts is not None
    return codec.counts


def _public_counts(codec: RowCodec) -> Iterator[tuple[int, dict[int, int]]]:
    """Each code's counts, less what they say of private columns: every client gets the tables."""
    layout = codec.layout
    private = set(layout.private)
    secret_bits = sum(1 << column - 1 for column in private)
    for index, counts in _counts(codec).items():
        place = index % (len(codec.codes) // CONTEXTS)
        group = place - 2 * layout.width
        if group < 0:
            if place // 2 not in private:
                yield index, counts
        elif secret := secret_bits >> group * GROUP & 2**GROUP - 1:
            public = defaultdict(int, {ESCAPE: sum(counts.values()) // PRIVATE_ONE_IN})
            for key, count in counts.items():
                public[key & ~secret if key > 0 else key] += count
            yield index, public
        else:
            yield index, counts


def _faded(codec: RowCodec, inputs: Layout) -> RowCodec:
    """The codec that counts for the next codebook, extrapolating and linking where it pays."""
    linear = [
        column
        for column, gain in enumerate(codec.gains)
        if gain > (-MIN_GAIN_BITS if column in codec.linear else MIN_GAIN_BITS)
        and column not in codec.layout.private
    ]
    tried = {
        (column, other): gain // 2
        for (column, other), gain in sorted(codec.link_gains.items(), key=lambda item: item[1])
        if gain > 0 and column not in codec.layout.private and other not in inputs.private
    }
    # They are in order of gain, so each column is left with its best link.
    worthy = (link for link, gain in tried.items() if gain > MIN_GAIN_BITS or link in codec.links)
    links = sorted(dict(worthy).items())
    faded = _no_counts()
    # Counts made under another choice say little about this one, but they beat having none.
    keep = 2 if (linear, links) == (codec.linear, codec.links) else 16
    for index, counts in _counts(codec).items():
        if left := {key: count // keep for key, count in counts.items() if count >= keep}:
            faded[index].update(left)
    gains = [gain // 2 for gain in codec.gains]
    return RowCodec(codec.layout, (), linear, faded, gains, links, tried)


def _bits(code: Code, counts: dict[int, int]) -> int:
    escaped = code.lengths[ESCAPE] + SPELLED_OUT_BITS
    return sum(count * code.lengths.get(key, escaped) for key, count in counts.items())
