"""Where entities are, and which of them are near a point."""
