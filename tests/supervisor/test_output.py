import os

from rankwire.supervisor import output
from rankwire.supervisor.errors import ErrorTracker


def test_overdue_progress_bar_gets_newline(tmp_path, monkeypatch):
    with (tmp_path / "log").open("wb") as log:
        forwarder = output.OutputForwarder(log.fileno(), ErrorTracker(bool), None)
        for max_delay, frame in ((3600, b"\r1%"), (3600, b"\r2%"), (-1, b"\r3%"), (-1, b"\r\n")):
            monkeypatch.setattr(output, "_MAX_PROGRESS_BAR_DELAY_SECONDS", max_delay)
            os.write(forwarder.write_fd, frame)
            forwarder.flush(60)
    assert (tmp_path / "log").read_bytes() == b"\r1%\r2%\n\r3%\r\n"
