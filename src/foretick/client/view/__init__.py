"""What the player sees: interpolation between ticks, and smoothing of corrections."""
