"""The work of scanning a command's output for errors."""

from unittest import mock

import pytest

from rankwire.supervisor import errors


@pytest.mark.parametrize("line", [b"step 1, Error rate 0.1", b"step 1, mean Error: 0.1"])
def test_number_of_examined_lines_is_bounded_when_every_line_contains_word_error(monkeypatch, line):
    pattern = mock.Mock(wraps=errors.EXCEPTION_PATTERN)
    monkeypatch.setattr(errors, "EXCEPTION_PATTERN", pattern)
    errors.ErrorTracker(has_failed_descendant=lambda: False).scan_output(b"\n".join([line] * 1000), 0)
    assert pattern.match.call_count <= 16
