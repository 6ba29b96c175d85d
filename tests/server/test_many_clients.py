"""A server with enough clients to fetch their memory ahead, and to share coded rows among them."""

from foretick import lab
from tests.server.field import Cart, Controls, Field, Pawn


def pawns(world, ammo_of=None):
    return {
        pawn.id: (pawn.x, pawn.ammo if ammo_of in (None, pawn.owner) else 0)
        for pawn in world.all(Pawn)
    }


def test_each_of_a_changing_crowd_gets_its_own_true_world(monkeypatch):
    match = lab.Match(Field(view_distance=400, speed=20), seed=1)
    server = match._server
    # Junk comes before and after each datagram, so that the server has someone to look ahead to.
    junk = (0.0, b"junk", ("192.0.2.1", 1))
    monkeypatch.setattr(
        server,
        "receive",
        lambda data, to, now: server.receive_all([junk, (now, data, to), junk], now),
    )
    for place in range(6):
        match.world.spawn(Cart(x=-300 * place, speed=100))

    def join(number):
        link = lab.Link(rtt_ms=20 + 15 * number, loss=0.05)
        return match.join(link=link, prediction="off")

    clients, truths, compared = [join(number) for number in range(12)], {}, 0
    for turn in range(200):
        if turn in (140, 150, 160, 170):
            clients.pop(turn % 7).close()
        if turn == 180:
            clients.append(join(0))
        for pawn in match.world.all(Pawn):
            pawn.ammo = turn + pawn.owner.id
        match.advance(1 / 30)
        for number, client in enumerate(clients):
            truths[match.world.tick, client] = pawns(match.world, client.player)
            client.update(Controls(move=(turn + 5 * number) // 20 % 3 - 1))
            if truth := truths.get((client.confirmed.tick, client)):
                assert pawns(client.confirmed) == truth
                compared += 1
    assert compared > 1800
