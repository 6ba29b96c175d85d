"""What one address may ask of the rendezvous."""

from __future__ import annotations

import ipaddress
from collections import Counter, OrderedDict
from collections.abc import Sequence

from foretick.transport.rate_limit import TokenBucket

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_IPV6_PREFIX = 56  # what a provider gives one home
_MOST_SOURCES = 65_536


class Refused(Exception):
    """Ends a connection with a sentence. `cause` is one of a few words, for the metrics."""

    def __init__(self, cause: str, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


def plain_ip(text: str) -> str:
    """Raises ValueError if it is no IP address."""
    ip = ipaddress.ip_address(text.partition("%")[0])
    return str(getattr(ip, "ipv4_mapped", None) or ip)


def subscriber_of(ip: str) -> str:
    """Whom a limit charges."""
    return str(ipaddress.IPv6Network((ip, _IPV6_PREFIX), strict=False)) if ":" in ip else ip


def is_proxy(ip: str, proxies: Sequence[Network]) -> bool:
    return any(ipaddress.ip_address(ip) in network for network in proxies)


def client_ip(peer: str, forwarded_for: list[str], proxies: Sequence[Network]) -> str:
    """Follows X-Forwarded-For back through the trusted proxies. A client wrote the rest of it."""
    hops = [hop.strip() for header in forwarded_for for hop in header.split(",")]
    while hops and is_proxy(peer, proxies):
        try:
            peer = plain_ip(hops.pop())
        except ValueError:
            break
    return peer


class SubscriberRate:
    """A token bucket for each of the subscribers who were seen last.

    The transport's `RateLimit` shares 1,024 buckets among all addresses. That suits one match, but
    here it would make strangers pay for each other.
    """

    def __init__(self, burst: float, per_s: float) -> None:
        self._limit = burst, per_s
        self._buckets: OrderedDict[str, TokenBucket] = OrderedDict()

    def allows(self, ip: str, now: float) -> bool:
        bucket = self._buckets.get(subscriber_of(ip))
        return bucket is None or bucket.allows(now)

    def spend(self, ip: str, now: float) -> bool:
        """False, and nothing is spent, if it is over the limit."""
        subscriber = subscriber_of(ip)
        bucket = self._buckets.pop(subscriber, None) or TokenBucket(*self._limit)
        self._buckets[subscriber] = bucket
        if len(self._buckets) > _MOST_SOURCES:
            self._buckets.popitem(last=False)
        if allowed := bucket.allows(now):
            bucket.take(1)
        return allowed


class SubscriberQuota:
    """Counts what each subscriber holds at once."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._held: Counter[str] = Counter()

    def acquire(self, ip: str) -> bool:
        subscriber = subscriber_of(ip)
        if allowed := self._held[subscriber] < self._most:
            self._held[subscriber] += 1
        return allowed

    def release(self, ip: str) -> None:
        subscriber = subscriber_of(ip)
        self._held[subscriber] -= 1
        if not self._held[subscriber]:
            del self._held[subscriber]
