"""Staleness of node Leases, the guards against mass deletion, and the rate limit, in simulated time."""

import msgspec
import pytest

from rankwire.controller.node_leases import (
    OUTAGE_HOLD_SECONDS,
    RECENT_FAILURE_SECONDS,
    STALE_SECONDS,
    Lease,
    NodeLeases,
)
from rankwire.controller.pod_replacer import BURST_POD_COUNT, SECONDS_PER_POD, DeletionLimiter

NODES = "abcde"


class SimulatedNodes:
    def __init__(self):
        self.now = 0
        self.changes = []
        self.leases = NodeLeases(self.changes.append, clock=lambda: self.now)
        self.advance_time(OUTAGE_HOLD_SECONDS + 1, NODES)

    def send_event(self, event_type, node, renew_time):
        lease = msgspec.convert({"metadata": {"name": node}, "spec": {"renewTime": renew_time}}, Lease)
        self.leases.handler.on_change(event_type, lease)

    def advance_time(self, seconds, live_nodes):
        """Renew the Leases of `live_nodes` each second, with decreasing timestamps. Return the stale set."""
        for _ in range(seconds):
            self.now += 1
            for node in live_nodes:
                self.send_event("MODIFIED", node, str(-self.now))
            self.leases.update_stale_nodes()
        return self.leases.stale_nodes


@pytest.fixture
def nodes():
    return SimulatedNodes()


def test_lease_is_stale_by_local_clock_until_renewed(nodes):
    assert nodes.advance_time(STALE_SECONDS, "bcde") == set()
    assert nodes.advance_time(1, "bcde") == {"a"}
    assert nodes.advance_time(1, NODES) == set()
    assert nodes.changes == [{"a"}, {"a"}]


def test_write_without_new_renew_time_is_no_renewal(nodes):
    last_renew_time = str(-nodes.now)
    nodes.advance_time(STALE_SECONDS, "bcde")
    nodes.send_event("MODIFIED", "a", last_renew_time)
    assert nodes.advance_time(1, "bcde") == {"a"}


def test_no_node_is_stale_during_and_shortly_after_loss_of_majority(nodes):
    nodes.advance_time(120, "de")
    nodes.advance_time(OUTAGE_HOLD_SECONDS, "bcde")
    assert nodes.changes == []
    assert nodes.advance_time(1, "bcde") == {"a"}


@pytest.mark.parametrize("callback_name", ["on_error", "on_relist", "on_synced"])
def test_no_node_is_stale_shortly_after_watch_is_interrupted(nodes, callback_name):
    nodes.advance_time(STALE_SECONDS + 1, "bcde")
    getattr(nodes.leases.handler, callback_name)()
    assert nodes.leases.stale_nodes == set()
    assert nodes.advance_time(OUTAGE_HOLD_SECONDS, "bcde") == set()
    assert nodes.advance_time(1, "bcde") == {"a"}


def test_pause_of_controller_process_is_an_outage(nodes):
    nodes.now += 120
    assert nodes.advance_time(1, "e") == set()
    assert nodes.advance_time(1, "bcde") == set()


def test_majority_that_failed_long_ago_does_not_block_replacement(nodes):
    nodes.advance_time(RECENT_FAILURE_SECONDS + OUTAGE_HOLD_SECONDS + 1, "de")
    assert nodes.advance_time(STALE_SECONDS + 1, "e") == set("abcd")


def test_deleted_leases_are_stale_without_outage_and_then_evicted(nodes):
    for node in "abc":
        nodes.send_event("DELETED", node, str(-nodes.now))
    assert nodes.advance_time(STALE_SECONDS + 1, "de") == set("abc")
    assert nodes.advance_time(RECENT_FAILURE_SECONDS, "de") == set()


def test_limiter_allows_burst_and_then_constant_rate_per_scope():
    now = 0
    limiter = DeletionLimiter(clock=lambda: now)
    assert sum(limiter.try_acquire("a", 1) for _ in range(1000)) == BURST_POD_COUNT
    assert limiter.try_acquire("b", 1)
    now = 10 * SECONDS_PER_POD
    assert sum(limiter.try_acquire("a", 1) for _ in range(1000)) == 10
    limiter.release("a", 3)
    assert sum(limiter.try_acquire("a", 1) for _ in range(1000)) == 3
