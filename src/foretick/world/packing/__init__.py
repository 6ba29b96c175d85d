"""Turns live objects into rows, and back."""
