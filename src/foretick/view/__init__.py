"""What the player sees: interpolation between ticks, and smoothing of corrections.

It works on states alone, and knows nothing of where they came from. So a client, a replay and the
server all draw the same view from the same states.
"""
