"""The context in which a stale reference occurs, and the destination of its diagnostics."""

from dataclasses import dataclass
from typing import NamedTuple

from rankwire.convert.job import Task
from rankwire.convert.layout import Layout

_MAX_PATH_LENGTH = 200


@dataclass(kw_only=True)
class Scope:
    """A pod template or another object, with the job and task that read it, if those are known."""

    title: str = ""
    namespace: str | None
    notes: list[str]
    problems: list[str]
    layout: Layout | None = None
    task: Task | None = None
    # The environment variables whose value is the job's name.
    job_name_variables: frozenset[str] = frozenset()

    def add_note(self, path: str, message: str) -> None:
        self.notes.append(f"{self._format_location(path)}: {message}")

    def add_problem(self, path: str, message: str) -> None:
        self.problems.append(f"{self._format_location(path)}: {message}")

    def _format_location(self, path: str) -> str:
        return ", ".join(filter(None, (self.title, path.lstrip(".")[:_MAX_PATH_LENGTH])))


class StringField(NamedTuple):
    """A string that a task's pods can read, with its location."""

    scope: Scope
    path: str
    text: str
