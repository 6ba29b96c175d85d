"""How a client gets a token from the server itself, by a password or to rejoin."""
