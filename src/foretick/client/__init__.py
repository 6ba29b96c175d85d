"""One player's end of a match: time sync, inputs, prediction, the view and peers."""
