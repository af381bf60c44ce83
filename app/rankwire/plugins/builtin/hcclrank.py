"""The rank annotation that Ascend's rank-table controller reads."""

from rankwire.plugins import MasterWorkerFlags, Pod, PodConfig, Position, RankedPlugin


class HcclRankFlags(MasterWorkerFlags):
    """The flags of `hcclrank`."""


class HcclRank(RankedPlugin[HcclRankFlags]):
    """The plugin `hcclrank`."""

    name = "hcclrank"
    flags_model = HcclRankFlags

    def configure_pod(self, position: Position, pod: Pod) -> PodConfig:
        return PodConfig({}, rank_annotations=(("hccl/rankIndex", str(self.rank(position))),))
