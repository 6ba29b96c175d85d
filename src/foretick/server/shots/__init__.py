"""Lag compensation: the server draws again the view at which each aimed input was aimed."""
