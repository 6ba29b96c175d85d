"""The carriers that move datagrams over a real network."""
