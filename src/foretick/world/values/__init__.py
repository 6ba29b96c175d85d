"""Large values, such as lists, dicts and grids, which a row names by one word."""
