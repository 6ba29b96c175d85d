"""Rate limits whose memory does not grow with the number of senders."""

import hashlib
import ipaddress
import math

_SOURCE_BUCKETS = 1024
_IPV6_NETWORK_BYTES = 8  # one subscriber has a whole /64


class TokenBucket:
    """Allows `burst` at once, and `per_s` a second after that."""

    __slots__ = ("_clear_at", "_interval_s", "_slack_s")

    def __init__(self, burst: int, per_s: float) -> None:
        self._interval_s = 1 / per_s
        self._slack_s = (burst - 1) / per_s
        self._clear_at = -math.inf

    def allows(self, now: float) -> bool:
        return self._clear_at <= now + self._slack_s

    def spend(self, now: float) -> None:
        self._clear_at = max(self._clear_at, now) + self._interval_s


class RateLimit:
    """A bucket for each source, and one for them all. Each is given as (burst, per second)."""

    def __init__(self, salt: bytes, each: tuple[int, float], total: tuple[int, float]) -> None:
        self._salt = salt
        self._each = each
        self._total = TokenBucket(*total)
        self._sources: dict[int, TokenBucket] = {}

    def allows(self, host: str, now: float) -> bool:
        return self._total.allows(now) and self._bucket(host).allows(now)

    def spend(self, host: str, now: float) -> None:
        self._total.spend(now)
        self._bucket(host).spend(now)

    def _bucket(self, host: str) -> TokenBucket:
        if ":" in host:
            source = ipaddress.IPv6Address(host).packed[:_IPV6_NETWORK_BYTES]
        else:
            source = host.encode()
        # The salt keeps a stranger from picking an address that shares a player's bucket.
        digest = hashlib.blake2s(source, key=self._salt, digest_size=4).digest()
        index = int.from_bytes(digest, "little") % _SOURCE_BUCKETS
        if index not in self._sources:
            self._sources[index] = TokenBucket(*self._each)
        return self._sources[index]
