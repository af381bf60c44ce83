"""The arguments of XGBoost's tracker and communicator."""

from rankwire.plugins import ListenPort, Pod, PodConfig, Port, Position
from rankwire.plugins.flags import WorldCheckFlags
from rankwire.plugins.hook import HookedPlugin


class XGBoostFlags(WorldCheckFlags):
    """The flags of `xgboost`."""

    port: Port = 9999


class XGBoost(HookedPlugin[XGBoostFlags]):
    """The plugin `xgboost`."""

    name = "xgboost"
    flags_model = XGBoostFlags
    rank_variables = ("DMLC_TASK_ID",)
    world_variable = "DMLC_NUM_WORKER"

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        rank = self.rank(position)
        env = {
            "DMLC_TRACKER_URI": self.leader_address,
            "DMLC_TRACKER_PORT": str(self.flags.port),
            "DMLC_NUM_WORKER": str(self.roles.pods),
            "DMLC_TASK_ID": str(rank),
        }
        config = PodConfig(env, ports=() if rank else (ListenPort(self.flags.port, ("DMLC_TRACKER_PORT",)),))
        return self.add_hook(config, pod)
