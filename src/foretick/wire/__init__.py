"""Bits, the codebook, snapshots and input batches. `docs/protocol.md` describes the bytes."""
