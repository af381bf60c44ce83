"""Volcano's variables for a pod's index in its task."""

from collections.abc import Sequence

from rankwire.plugins import Flags, Plugin, Pod, PodConfig, Position, Task


class EnvFlags(Flags):
    """The flags of `env`."""


class Env(Plugin[EnvFlags]):
    """The plugin `env`."""

    name = "env"
    flags_model = EnvFlags
    configures_init_containers = True
    rank_variables = ("VC_TASK_INDEX", "VK_TASK_INDEX")

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        return PodConfig(dict.fromkeys(self.rank_variables, str(position.index)))

    def get_peer_tasks(self) -> Sequence[Task]:
        return ()
