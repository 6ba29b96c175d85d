"""Sends each client the large values, such as lists and grids, that its rows name."""
