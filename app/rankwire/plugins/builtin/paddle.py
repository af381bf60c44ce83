"""A collective job under `python -m paddle.distributed.launch` without launcher options."""

from rankwire.plugins import POD_IP, ListenPort, MasterWorkerFlags, Pod, PodConfig, Port, Position, RankedPlugin, Value


class PaddleFlags(MasterWorkerFlags):
    """The flags of `paddle`."""

    port: Port = 36543


class Paddle(RankedPlugin[PaddleFlags]):
    """The plugin `paddle`."""

    name = "paddle"
    flags_model = PaddleFlags
    rank_variables = ("PADDLE_RANK",)
    world_variable = "PADDLE_NNODES"

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        rank = self.rank(position)
        env: dict[str, Value] = {
            # The launcher acts as master only for its literal IP or loopback, and then listens on all interfaces.
            "PADDLE_MASTER": f"{self.leader_address if rank else '127.0.0.1'}:{self.flags.port}",
            "PADDLE_NNODES": str(self.roles.pods),
            "PADDLE_RANK": str(rank),
            "PADDLE_JOB_ID": self.job.name,
            # The address advertised to peers. If unset, the launcher resolves its hostname and falls back to loopback.
            "POD_IP": POD_IP,
        }
        return PodConfig(env, ports=() if rank else (ListenPort(self.flags.port),))
