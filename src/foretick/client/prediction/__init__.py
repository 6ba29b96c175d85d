"""Client-side prediction: roll back to the newest snapshot, and step to the client's tick."""
