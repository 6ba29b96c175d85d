"""The token bucket behind every rate limit, and limits by address that take bounded memory."""

import hashlib
import math

from foretick.transport.address import Address, source_of

_SOURCE_BUCKETS = 1024


class TokenBucket:
    """Allows `burst` at once, and `per_s` a second after that. It starts full.

    To limit how often something happens, ask `allows` and then `take` 1. To limit bytes, `refill`,
    look at `tokens` and `take` what was sent: a debt is paid off before the bucket fills again.
    """

    def __init__(self, burst: float, per_s: float, now: float = -math.inf) -> None:
        self.tokens = self._burst = burst
        self.filled_at = now
        self._per_s = per_s

    def resize(self, burst: float, per_s: float) -> None:
        """Changes the limits, which count for all the time since the last refill."""
        self._burst, self._per_s = burst, per_s

    def refill(self, now: float) -> None:
        earned = max(0.0, now - self.filled_at) * self._per_s
        self.tokens, self.filled_at = min(self._burst, self.tokens + earned), now

    def take(self, tokens: float) -> None:
        self.tokens -= tokens

    def allows(self, now: float) -> bool:
        self.refill(now)
        return self.tokens >= 1


class RateLimit:
    """A bucket for each source, and one for them all. Each is given as (burst, per second)."""

    def __init__(self, salt: bytes, each: tuple[int, float], total: tuple[int, float]) -> None:
        self._salt = salt
        self._each = each
        self._total = TokenBucket(*total)
        self._sources: dict[int, TokenBucket] = {}

    def allows(self, address: Address, now: float) -> bool:
        return self._total.allows(now) and self._bucket(address).allows(now)

    def spend(self, address: Address) -> None:
        """Call it after `allows`."""
        self._total.take(1)
        self._bucket(address).take(1)

    def _bucket(self, address: Address) -> TokenBucket:
        # The salt keeps a stranger from picking an address that shares a player's bucket.
        digest = hashlib.blake2s(source_of(address), key=self._salt, digest_size=4).digest()
        index = int.from_bytes(digest, "little") % _SOURCE_BUCKETS
        if index not in self._sources:
            self._sources[index] = TokenBucket(*self._each)
        return self._sources[index]
