"""What resets `--hang-timeout`."""

import pytest

from rankwire.supervisor.config import Config
from rankwire.supervisor.hang_timer import HangTimer
from rankwire.supervisor.messages import OutputAges
from rankwire.supervisor.progress_lines import ProgressLineFilter


@pytest.mark.parametrize(
    ("pattern", "has_stepped", "ages", "is_expected"),
    [
        pytest.param("", False, OutputAges(100, 100), False, id="silent start"),
        pytest.param("", False, OutputAges(99, 0, 99), False, id="imports after a warning"),
        pytest.param("", False, OutputAges(99, 99, 99), True, id="idle after output"),
        pytest.param("", True, OutputAges(99, 0, 99), True, id="spinning after a step"),
        pytest.param("", True, OutputAges(100, 100), True, id="silent after a step"),
        pytest.param("", True, OutputAges(0, 99, 99), True, id="idle with a repeated line"),
        pytest.param("", True, OutputAges(0, 0, 99), False, id="working with a repeated line"),
        pytest.param("step", False, OutputAges(0, 99), False, id="no match yet"),
        pytest.param("step", False, OutputAges(0, 0, 99), True, id="other lines after a match"),
        pytest.param("step", False, OutputAges(0, 99, 0), False, id="recent match"),
    ],
)
def test_timer_expires_only_without_progress(pattern, has_stepped, ages, is_expected):
    timer = HangTimer(Config("", 0, hang_timeout=40, progress_pattern=pattern), 1000)
    if has_stepped:
        timer.record_step(1001)
    timer.record_output(ages, 1100)
    assert timer.has_expired(1100) == is_expected


def test_start_ends_at_start_timeout():
    assert HangTimer(Config("", 0, hang_timeout=40, start_timeout=90), 1000).has_expired(1100)


def test_repeated_line_is_no_progress():
    line_filter = ProgressLineFilter("")
    outputs = [b"alive\n", b"step 1\n", b"alive\n", b"alive\nstep 2\n", b"\r10%", b"\r10%"]
    assert list(map(line_filter.has_progress, outputs)) == [True, True, False, True, True, False]


@pytest.mark.parametrize(
    ("output", "is_expected"), [(b"\xff\nstep 1\nalive\n", True), (b"\rstep   2", True), (b"no step 3\n", False)]
)
def test_pattern_is_matched_against_each_line(output, is_expected):
    assert ProgressLineFilter(r"^step \d+").has_progress(output) == is_expected
