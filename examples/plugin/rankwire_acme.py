"""A plugin for Acme, a fictional framework whose processes connect to a leader."""

from rankwire.plugins import ListenPort, MasterWorkerFlags, Pod, PodConfig, Port, Position, RankedPlugin


class AcmeFlags(MasterWorkerFlags):
    port: Port = 7000


class Acme(RankedPlugin[AcmeFlags]):
    name = "acme"
    flags_model = AcmeFlags
    rank_variables = ("ACME_RANK",)  # a user's fixed value is refused
    world_variable = "ACME_SIZE"  # lets `status` detect a resize

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        rank = self.rank(position)
        env = {
            "ACME_LEADER": f"{self.leader_address}:{self.flags.port}",
            "ACME_SIZE": str(self.roles.pods),
            "ACME_RANK": str(rank),
        }
        return PodConfig(env, ports=() if rank else (ListenPort(self.flags.port),))
