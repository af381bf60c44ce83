"""The arguments of `jax.distributed.initialize`."""

from rankwire.plugins import ListenPort, Pod, PodConfig, Port, Position
from rankwire.plugins.flags import WorldCheckFlags
from rankwire.plugins.hook import HookedPlugin


class JaxFlags(WorldCheckFlags):
    """The flags of `jax`."""

    port: Port = 6666


class Jax(HookedPlugin[JaxFlags]):
    """The plugin `jax`."""

    name = "jax"
    flags_model = JaxFlags
    rank_variables = ("JAX_PROCESS_ID",)
    world_variable = "JAX_NUM_PROCESSES"

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        rank = self.rank(position)
        env = {
            "JAX_COORDINATOR_ADDRESS": f"{self.leader_address}:{self.flags.port}",
            "JAX_NUM_PROCESSES": str(self.roles.pods),
            "JAX_PROCESS_ID": str(rank),
        }
        config = PodConfig(env, ports=() if rank else (ListenPort(self.flags.port),))
        return self.add_hook(config, pod)
