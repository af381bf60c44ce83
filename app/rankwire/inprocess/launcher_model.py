"""The description of a launcher, and the computation of its multi-node flags."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Callable, Dict, Iterable, Mapping, NamedTuple, Union

DEEPSPEED_DIRECTORY = "/etc/rankwire/deepspeed"

# The options in a launcher's command, keyed by `normalize_option_name`. A switch has the value "".
Options = Mapping[str, str]
# Flags to insert. The value True inserts a switch, and False omits the flag.
FlagValues = Dict[str, Union[str, int]]


class World(NamedTuple):
    """The parameters with which a launcher joins a fixed-size job."""

    pod_count: int
    rank: int
    address: str
    port: str
    process_count: int | None = None  # per pod, or None if unknown
    can_have_devices: bool = True
    deepspeed_host_file: str = f"{DEEPSPEED_DIRECTORY}/hostfile"


def normalize_option_name(flag: str) -> str:
    """Return the key of `flag` in `Options`: `node_rank` for both `--node-rank` and `--node_rank`."""
    return flag.lstrip("-").replace("-", "_")


@dataclass(frozen=True, eq=False)
class Launcher:
    """A program that starts a pod's processes."""

    # The first spelling is the display name. Each starts with an executable, or with a module for `python -m`.
    spellings: tuple[str, ...]
    count_flag: str = ""
    rank_flag: str = ""
    address_flag: str = ""
    port_flag: str = ""  # empty if the address includes the port
    # Options that take no value. They determine where the script name, and so the script's options, begin.
    switches: frozenset[str] = frozenset()
    options_follow_script: bool = False
    model_comes_first: bool = False
    # Options with which the launcher only prints information.
    information_options: frozenset[str] = frozenset({"h", "help", "V", "version"})
    aliases: Mapping[str, str] = field(default_factory=dict)
    # Whether the user's options already configure multi-node execution in a way that the flags would break.
    has_custom_topology: Callable[[Options], bool] = lambda _: False
    build_extra_flags: Callable[[World, Options], FlagValues] = lambda *_: {}

    @property
    def name(self) -> str:
        return self.spellings[0]

    def parse_options(self, arguments: Iterable[str]) -> Options:
        """Return the launcher's own options in `arguments`, which are the words that follow its spelling."""
        options: dict[str, str] = {}
        pending_key = None  # the option whose value is the next word
        for argument in arguments:
            if argument.startswith("-") and argument != "--":
                flag, separator, value = argument.partition("=")
                name = normalize_option_name(flag)
                key = self.aliases.get(name, name)
                options[key] = value
                pending_key = None if separator or key in self.switches else key
            elif pending_key and not argument.endswith(".py"):
                options[pending_key] = argument
                pending_key = None
            elif not self.options_follow_script:
                break
        return options

    def prints_information(self, options: Options) -> bool:
        """Return whether the first of `options` makes the launcher exit without starting a process."""
        return next(iter(options), "") in self.information_options

    def find_single_node_flag(self, options: Options) -> str:
        """Return the flag in `options` that restricts the launcher to one pod, or "" if there is none."""
        if "standalone" in options:
            return "--standalone"
        has_one_node = options.get(normalize_option_name(self.count_flag)) in ("1", "1:1")
        return f"{self.count_flag}=1" if has_one_node else ""

    def build_missing_flags(self, world: World, options: Options) -> list[str]:
        """Return the flags that join `world` and are absent from the user's `options`."""
        if not self.address_flag or self.has_custom_topology(options):
            return []
        flags: FlagValues = {self.count_flag: world.pod_count, self.rank_flag: world.rank}
        flags[self.address_flag] = world.address if self.port_flag else f"{world.address}:{world.port}"
        if self.port_flag and not (options and self._has_implicit_port(options)):
            flags[self.port_flag] = world.port
        flags.update(self.build_extra_flags(world, options))
        return [
            flag if value is True else f"{flag}={value}"
            for flag, value in flags.items()
            if flag and value is not False and not (options and normalize_option_name(flag) in options)
        ]

    def _has_implicit_port(self, options: Options) -> bool:
        """Return whether `options` is a complete setup whose peers use the launcher's default port or a config file."""
        has_rank = normalize_option_name(self.rank_flag) in options or "config_file" in options
        return has_rank and normalize_option_name(self.address_flag) in options
