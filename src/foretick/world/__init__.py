"""Live objects, flat states, and stepping from one tick to the next."""
