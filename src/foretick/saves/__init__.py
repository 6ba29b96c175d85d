"""Saving a match, and going on from it. docs/saves.md gives the format.

A save describes its declarations as a replay does, and is fitted to today's by the same code.
"""
