"""Plugin flags, in Volcano's syntax."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, ConfigDict

from rankwire.annotations.model import Model
from rankwire.annotations.text import split_flags, split_words
from rankwire.refusal import Refusal, format_suggestion, quote

# The names of the tasks in a role: None selects the default, and an empty tuple selects no task.
Role = Annotated[tuple[str, ...] | None, BeforeValidator(lambda text: tuple(split_words(text.lower())))]

# Whether a plugin parses and edits container commands.
LauncherChoice = Literal["auto", "none"]


class Flags(Model):
    """The base class of a plugin's flags. Each field is a flag, spelled with `-` instead of `_`."""

    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))

    # Fields whose values may differ between the tasks of one job.
    per_task: ClassVar[frozenset[str]] = frozenset()
    # The refusal reason for each unsupported Volcano flag, by flag name.
    refused: ClassVar[dict[str, str]] = {}

    @classmethod
    def parse_flag_values(cls, line: str) -> dict[str, str]:
        """Return the unvalidated value of each flag in `line` by flag name. Refuse unknown and duplicate flags."""
        field_names = cls.get_field_names_by_alias()
        values: dict[str, str] = {}
        for name, value in split_flags(line):
            if name in cls.refused:
                raise Refusal(f"--{name} {cls.refused[name]}")
            if name == "workers" and "worker" in field_names:  # Volcano accepts both spellings
                name = "worker"
            if name not in field_names:
                raise Refusal(f"{quote('--' + name)} is not a flag; {format_suggestion(name, field_names, '--')}")
            if name in values:
                raise Refusal(f"--{name} is specified twice; remove one occurrence")
            if value is None and cls.model_fields[field_names[name]].annotation is not bool:
                raise Refusal(f"--{name} has no value; write --{name}=VALUE")
            values[name] = "true" if value is None else value
        return values

    @classmethod
    def from_values(cls, values: dict[str, str]) -> Self:
        """Validate `values`, which is keyed by flag name, and return the flags."""
        return cls.parse_fields(values, prefix="--")

    def get_effective_value(self, field: str) -> object:
        """Return the value of `field` for comparison between tasks. `--worker=worker` equals an unset flag."""
        value = getattr(self, field)
        return None if value == (field,) else value


class MasterWorkerFlags(Flags):
    """The flags of a plugin whose roles are `master` and `worker`."""

    master: Role = None
    worker: Role = None


class WorldCheckFlags(MasterWorkerFlags):
    """The flags of a plugin that checks, at the first training step, that the framework's world spans the job."""

    per_task = frozenset({"world_check"})

    world_check: bool = True


class LauncherFlags(MasterWorkerFlags):
    """The flags of a plugin that adds flags to launcher commands and shared memory to pods."""

    per_task = frozenset({"launcher", "shm"})

    launcher: LauncherChoice = "auto"
    shm: bool = True
