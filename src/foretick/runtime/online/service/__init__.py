"""`foretick rendezvous`: one process, which keeps nothing but its open connections.

directory   who holds which code, and what each message does. It does no I/O
limits      how much one address may ask for
files       a game's site, with `--site`
server      the sockets, the health check and the metrics
"""
