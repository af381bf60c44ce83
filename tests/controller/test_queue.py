"""Deduplication, fairness and priorities of the work queue."""

import asyncio

import uvloop

from rankwire.controller.job_key import JobKey
from rankwire.controller.queue import WorkQueue

KEY = JobKey("lab", "a")


def run_scenario(scenario):
    """Run `scenario(queue, started_keys, unblock)`. The handler appends to `started_keys` and waits for `unblock`."""

    async def run_with_queue():
        started_keys = []
        unblock = asyncio.Event()

        async def handle_key(key):
            started_keys.append(key)
            await unblock.wait()

        queue = WorkQueue(handle_key)
        queue_task = asyncio.create_task(queue.run())
        await scenario(queue, started_keys, unblock)
        queue_task.cancel()

    uvloop.run(run_with_queue())


async def run_ready_callbacks():
    for _ in range(20):
        await asyncio.sleep(0)


def test_key_can_be_added_again_when_delay_is_under_one_millisecond():
    async def scenario(queue, started_keys, _unblock):
        queue.add(KEY, 0.0001)
        queue.add(KEY, 600)
        await run_ready_callbacks()
        assert started_keys == [KEY]

    run_scenario(scenario)


def test_key_is_processed_once_more_when_added_while_active():
    async def scenario(queue, started_keys, unblock):
        queue.add(KEY, 600)
        for _ in range(3):
            queue.add(KEY)
            await run_ready_callbacks()
        assert started_keys == [KEY]
        unblock.set()
        await run_ready_callbacks()
        assert started_keys == [KEY, KEY]

    run_scenario(scenario)


def test_namespace_is_not_starved_when_handlers_block_in_another_namespace():
    async def scenario(queue, started_keys, _unblock):
        for index in range(1000):
            queue.add(JobKey("busy", str(index)))
        await run_ready_callbacks()
        queue.add(KEY)
        await run_ready_callbacks()
        assert [key.namespace for key in started_keys] == ["busy"] * 4 + ["lab"]

    run_scenario(scenario)


def test_foreground_key_starts_before_queued_background_keys():
    async def scenario(queue, started_keys, _unblock):
        for index in range(1000):
            queue.add(JobKey("lab", str(index)), background=True)
        await run_ready_callbacks()
        queue.add(JobKey("lab", "999"))
        await run_ready_callbacks()
        assert [key.name for key in started_keys] == ["0", "1", "999"]

    run_scenario(scenario)
