"""Samples of simulated ranks, for the diagnoses and for the simulation."""

from dataclasses import replace

from rankwire.supervisor.samples import TIMELINE_INTERVAL_SECONDS, CollectiveCount, RankSample, Timeline, TrainingState

STEP_SECONDS = 0.5


def build_sample(rank, counts, *, seconds=200, is_saving=False, **fields):
    """Return the sample of a rank that has been idle for `seconds`. `counts` maps a group to its collective count."""
    collective_counts = tuple(CollectiveCount(group, count) for group, count in counts.items())
    state = TrainingState(collective_counts=collective_counts, is_saving=is_saving)
    return replace(RankSample(rank, state, unchanged_seconds=seconds, idle_seconds=seconds), **fields)


def build_timeline_sample(rank, counts, step_seconds=1.0):
    """Return the sample of a training rank whose collective counts at successive instants were `counts`."""
    return RankSample(rank, TrainingState(step_seconds=step_seconds, timeline=Timeline("0", 0, 1, tuple(counts))))


def list_step_counts(late_share, step_seconds=1.3, instant_count=32):
    """Return the counts of a rank that starts each step's collective after `late_share` of the step."""
    times = (index * TIMELINE_INTERVAL_SECONDS for index in range(instant_count))
    return [int(time / step_seconds + 1 - late_share) for time in times]


class SimulatedTraining:
    """Makes each pod of the simulated `job` one rank, which takes its first step `start_seconds` after the start."""

    def __init__(self, job, start_seconds=10, *, has_loaded_checkpoint=True):
        self._job = job
        self._start_seconds = start_seconds
        self._has_loaded_checkpoint = has_loaded_checkpoint
        self._attempt = None
        self._send_samples()

    def stall_rank(self, rank, **fields):
        """Block `rank`, whose sample then has `fields`, until `resume_training` or the next attempt."""
        self._stall = (rank, {"location": "train.py:7 in load"} | fields)

    def resume_training(self):
        self._stall = None

    def _send_samples(self):
        job = self._job
        job.call_later(STEP_SECONDS, self._send_samples)
        [attempt, *other_attempts] = {pod.running_attempt for pod in job.pods}
        if attempt is None or other_attempts:
            return
        if attempt != self._attempt:
            self._attempt = attempt
            self._first_step_time = job.now + self._start_seconds
            self._progress_time = job.now
            self._step_count = 0
            self._stall = None
        if job.now >= self._first_step_time and not self._stall:
            self._step_count += 1
            self._progress_time = job.now
        for pod in job.pods:
            pod.member.on_samples((self._build_sample(pod.rank),), job.now)
            pod.advance_machine()

    def _build_sample(self, rank):
        stalled_rank, fields = self._stall or (None, {})
        quiet_seconds = self._job.now - self._progress_time
        if rank == stalled_rank:
            sample = build_sample(rank, {"0": self._step_count}, seconds=quiet_seconds, **fields)
        else:
            count = self._step_count + bool(self._stall)
            sample = build_sample(rank, {"0": count}, seconds=quiet_seconds, is_communicating=bool(self._stall))
        state = replace(
            sample.state,
            world_size=len(self._job.pods),
            step_count=self._step_count,
            step_seconds=STEP_SECONDS,
            first_step_age=max(self._job.now - self._first_step_time, 0),
            progress_age=quiet_seconds,
            has_loaded_checkpoint=self._has_loaded_checkpoint and rank == 1,  # the other ranks receive a broadcast
        )
        return replace(sample, state=state)
