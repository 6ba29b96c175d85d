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
    carrier, heard = party.match._carriers[sender], []
    send, server = carrier.send, sender._connection.session.address

    def listen(outbox):
        heard.extend(each for each in outbox if each[1] != server)
        send(outbox)

    carrier.send = listen
    return heard


def lose_uplink(party, client, lost):
    """While `lost()` is true, nothing from this client reaches the server."""
    carrier = party.match._carriers[client]
    send, server = carrier.send, client._connection.session.address
    carrier.send = lambda outbox: send([e for e in outbox if not (e[1] == server and lost())])
