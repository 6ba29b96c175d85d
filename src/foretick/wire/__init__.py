"""The bytes of snapshots, input packets and messages. `docs/protocol.md` describes them."""
