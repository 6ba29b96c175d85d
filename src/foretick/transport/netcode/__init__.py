"""The netcode 1.02 standard: connect tokens, their handshake, and encrypted packets."""
