"""The server: the one true world, the clients' inputs to it, and what each is sent of it."""
