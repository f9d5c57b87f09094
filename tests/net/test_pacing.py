"""The pace of calls under a provider's rate limit."""

import heapq
import math
import time

import pytest

from prompt_regress.net.pacing import Pace
from tests.support.rate_limit import Bucket
from tests.support.server import refusal


def paced(cases, bucket_at, is_hinted):
    """Seconds and calls of eight workers, on a clock of our own."""
    pace, now, calls, waiting, under_way = Pace(), 1.0, 0, cases, []
    while waiting or under_way:
        start = max(now, pace.next_at) if waiting and len(under_way) < 8 else math.inf
        if under_way and under_way[0][0] <= start:
            now, turn, wait = heapq.heappop(under_way)
            if wait:
                waiting += 1
                pace.refused(turn, wait if is_hinted else None, now)
        else:
            now, calls, waiting = start + 0.0003, calls + 1, waiting - 1
            heapq.heappush(under_way, (now + 0.004, pace.start(now), bucket_at(now).wait(now)))
    return now - 1, calls


@pytest.mark.parametrize("is_hinted", [True, False])
@pytest.mark.parametrize(("rate", "size"), [(5, 5), (5, 1), (1, 3), (50, 10)])
def test_the_pace_finds_a_buckets_rate(rate, size, is_hinted):
    bucket = Bucket(rate, size)
    seconds, calls = paced(200, lambda now: bucket, is_hinted)
    assert seconds <= 1.15 * (200 - size) / rate
    assert calls <= 1.2 * 200


@pytest.mark.parametrize("is_hinted", [True, False])
def test_the_pace_rises_again_when_the_limit_does(is_hinted):
    slow, fast = Bucket(2, 2), Bucket(100, 100)
    seconds, _ = paced(1000, lambda now: slow if now < 11 else fast, is_hinted)
    assert seconds < 80  # at the first rate it would take 500


@pytest.mark.parametrize("is_hinted", [True, False])
def test_a_rate_limit_costs_no_retry_while_calls_succeed(project, server, is_hinted):
    bucket = Bucket(40, 3)

    def respond(call):
        with server.lock:
            wait = bucket.wait(time.monotonic())
        return refusal(429, headers={"retry-after-ms": wait * 1000} if is_hinted else {}) if wait else "ok"

    server.respond = respond
    project.model(server, cases=40, settings="retries = 1")("accept").expect(0)
    assert len(server.calls) > 40
