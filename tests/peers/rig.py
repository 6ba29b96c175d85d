from benchmarks.party import Party, states
from tests.peers.games import Line, zigzag


def linked(*scripts, game=None, **options):
    """A party, at the moment when all of its links are up."""
    party = Party(game or Line(), scripts or [zigzag, zigzag], **options)
    wanted = [["sharing"] * (len(party.clients) - 1)] * len(party.clients)
    party.play(10, until=lambda: list(map(states, party.clients)) == wanted)
    assert list(map(states, party.clients)) == wanted
    return party


def sharing(*scripts, **options):
    """A party whose hints are flowing, and its clients."""
    party = linked(*scripts, **options)
    party.play(1.2)
    return party, *party.clients


def verdict(client):
    (peer,) = client.peers
    return peer.state, peer.reason


def verdicts_during(party, seconds):
    seen = set()
    party.watch = lambda client, view: seen.update((p.state, p.reason) for p in client.peers)
    party.play(seconds)
    return seen


def overhear(party, sender):
    """Collects what a client sends from now on to anyone but the server: (datagram, address)."""
    port, heard = party.match._ports[sender], []
    send, server = port.send, sender._connection.session.address

    def listen(datagram, address):
        if address != server:
            heard.append((datagram, address))
        send(datagram, address)

    port.send = listen
    return heard


def lose_uplink(party, client, lost):
    """While `lost()` is true, nothing from this client reaches the server."""
    port = party.match._ports[client]
    send, server = port.send, client._connection.session.address
    port.send = lambda datagram, to: None if to == server and lost() else send(datagram, to)
