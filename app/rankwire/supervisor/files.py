"""The files that the plugin mounts into the pod, and the state that persists across container restarts."""

from __future__ import annotations

import contextlib
import os

from . import codec, status
from .config import Config
from .history import AttemptState
from .notices import RestartEvent


class PodFiles:
    """One pod's files. The state files are in an emptyDir volume, which persists across container restarts."""

    def __init__(self, config: Config) -> None:
        self._termination_log = config.termination_log
        self._in_batch_job = config.in_batch_job
        self._state_path = f"{config.state_directory}/attempt"
        self._final_event_path = f"{config.state_directory}/notice"
        with open(config.token_file, "rb") as token_file, open(config.pod_name_file) as pod_name_file:
            self.token = token_file.read()
            self.pod_name = pod_name_file.read()
        pod_id_path = f"{config.state_directory}/pod-id"
        self.pod_id = _read_file(pod_id_path) or os.urandom(8).hex()
        _write_file(pod_id_path, self.pod_id)

    def load_state(self) -> AttemptState:
        """Return the state that a previous container saved, or the initial state."""
        try:
            return codec.from_json_value(AttemptState, codec.parse_json(_read_file(self._state_path)))
        except codec.DecodeError:
            return AttemptState()

    def save_state(self, state: AttemptState) -> None:
        """Persist `state`, so that the next container continues the restart count."""
        _write_file(self._state_path, codec.encode_json(state).decode())

    def load_final_event(self) -> RestartEvent | None:
        """Return the event with which a previous container failed the job, or None."""
        text = _read_file(self._final_event_path)
        return status.parse_termination_message(text) if text else None

    def save_event(self, event: RestartEvent) -> None:
        """Write `event` to the termination message.

        In a batch Job, also persist a final event, so that the pod stays failed under `restartPolicy: OnFailure`.
        """
        text = status.format_termination_message(event)
        _write_file(self._termination_log, text)
        if event.is_final and self._in_batch_job:
            _write_file(self._final_event_path, text)


def _read_file(path: str) -> str:
    with contextlib.suppress(FileNotFoundError), open(path) as file:
        return file.read().strip()
    return ""


def _write_file(path: str, text: str) -> None:
    with contextlib.suppress(OSError), open(path, "w") as file:  # a full disk must not stop the job
        file.write(text)
