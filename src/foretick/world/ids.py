"""Ids that a client can work out before the server has said.

A spawn is named by where it came from, its type, and how many such that origin has made.
The tick is no part of it, so a rocket fired by a late input is still the rocket that was predicted.

An id spells that path out, which keeps it short on the wire. From the high bits to the low:

    made by the server alone   serial | 00
    made by a player           player id | count | type | 01
    made by an entity          entity id | count | type | 10
    a path over 60 bits        1 | 59 bits of its hash | 11

The count goes three bits at a time, each group with a bit that says whether more follow.
"""

from __future__ import annotations

from hashlib import blake2b

NO_ID = 0
SERIAL, BY_PLAYER, BY_ENTITY, HASHED = range(4)
TAG_BITS = 2
PATH_BITS = 60
GROUP_BITS = 3


def serial_id(serial: int) -> int:
    return serial << TAG_BITS | SERIAL


def derived_id(tag: int, origin: int, count: int, type_number: int, type_bits: int) -> int:
    path = origin
    groups = max(1, -(-count.bit_length() // GROUP_BITS))
    for group in reversed(range(groups)):
        bits = count >> group * GROUP_BITS & (1 << GROUP_BITS) - 1
        path = (path << GROUP_BITS | bits) << 1 | (group < groups - 1)
    id = (path << type_bits | type_number) << TAG_BITS | tag
    if id.bit_length() <= PATH_BITS:
        return id
    digest = int.from_bytes(blake2b(str(id).encode(), digest_size=8).digest(), "big")
    return (1 << PATH_BITS - 1 | digest % (1 << PATH_BITS - 1)) << TAG_BITS | HASHED


def family_of(id: int, type_bits: int) -> int:
    """The id less its count, which the spawns of one type from one origin all share."""
    if id & HASHED in (SERIAL, HASHED):
        return id
    low_bits = type_bits + TAG_BITS
    return origin_of(id, type_bits)[1] << low_bits | id & (1 << low_bits) - 1


def origin_of(id: int, type_bits: int) -> tuple[int, int]:
    """The id's tag, and the id of the player or entity that made it, or else `NO_ID`."""
    if id & HASHED in (SERIAL, HASHED):
        return id & HASHED, NO_ID
    path, has_more = id >> type_bits + TAG_BITS, True
    while has_more:
        path, has_more = path >> GROUP_BITS + 1, bool(path & 1)
    return id & HASHED, path
