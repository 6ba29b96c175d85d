"""The player's own inputs: one for each tick, sent until the server has it."""
