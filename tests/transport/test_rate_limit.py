"""The token bucket, and the limit by address that is made of them."""

from foretick.transport.rate_limit import RateLimit, TokenBucket


def allowed(bucket, now, tries=100):
    """How many of so many tries at one moment get through."""
    count = 0
    while count < tries and bucket.allows(now):
        bucket.take(1)
        count += 1
    return count


def test_burst_is_allowed_at_once_and_then_only_the_rate():
    bucket = TokenBucket(5, 4)
    assert [allowed(bucket, now) for now in (10, 10.125, 10.25, 11.25)] == [5, 0, 1, 4]


def test_long_idleness_saves_up_no_more_than_the_burst():
    bucket = TokenBucket(5, 4)
    assert [allowed(bucket, now) for now in (0, 1000)] == [5, 5]


def test_debt_is_paid_off_before_anything_more_is_allowed():
    bucket = TokenBucket(100, 50, now=0)
    bucket.take(200)
    assert [allowed(bucket, now) for now in (1, 2, 2.5)] == [0, 0, 25]


def test_time_that_runs_backwards_takes_no_tokens_away():
    bucket = TokenBucket(5, 4, now=10)
    assert allowed(bucket, 9) == 5


def test_resizing_changes_both_the_rate_and_the_burst():
    bucket = TokenBucket(5, 4)
    allowed(bucket, 0)
    bucket.resize(20, 10)
    assert [allowed(bucket, now) for now in (1, 100)] == [10, 20]


def admitted(limit, *hosts):
    results = []
    for host in hosts:
        results.append(limit.allows((host, 1), 0))
        if results[-1]:
            limit.spend((host, 1))
    return results


def test_each_address_has_its_own_limit_within_the_total():
    limit = RateLimit(b"salt", each=(2, 1), total=(3, 1))
    assert admitted(limit, *["192.0.2.1"] * 3) == [True, True, False]
    assert admitted(limit, "192.0.2.2", "192.0.2.3") == [True, False]


def test_addresses_of_one_ipv6_subscriber_share_a_limit():
    limit = RateLimit(b"salt", each=(1, 1), total=(9, 1))
    assert admitted(limit, "2001:db8::1", "2001:db8::2", "2001:db8:0:1::1") == [True, False, True]
