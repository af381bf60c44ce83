"""The MPI host files, and the variables that point each MPI implementation to them."""

from collections.abc import Mapping, Sequence

from rankwire.plugins import POD_IP, Task, Value
from rankwire.plugins.builtin.mpi_scripts import DIRECTORY, HYDRA_SSH

LAUNCHER_ENV: Mapping[str, Value] = {
    "OMPI_MCA_orte_default_hostfile": f"{DIRECTORY}/hostfile",
    "OMPI_MCA_orte_keep_fqdn_hostnames": "true",
    "PRTE_MCA_prte_default_hostfile": f"{DIRECTORY}/hostfile",
    "PRTE_MCA_prte_keep_fqdn_hostnames": "true",
    "HYDRA_HOST_FILE": f"{DIRECTORY}/hydra-hosts",
    "HYDRA_LAUNCHER_EXEC": f"{DIRECTORY}/hydra-ssh",
    "I_MPI_HYDRA_HOST_FILE": f"{DIRECTORY}/hydra-hosts",
    "I_MPI_HYDRA_BOOTSTRAP": "ssh",
    "I_MPI_HYDRA_BOOTSTRAP_EXEC": f"{DIRECTORY}/hydra-ssh",
    "RANKWIRE_POD_IP": POD_IP,
}


def build_host_files(workers: Sequence[Task], task_slots: Mapping[str, int], slots_flag: int | None) -> dict[str, str]:
    """Build the ConfigMap files for `workers`, or for localhost if there are none.

    A host's slot count is `slots_flag` if set, else its task's entry in `task_slots`, else 1.
    """
    hosts = [
        (address, slots_flag or task_slots.get(task.name, 1)) for task in workers for address in task.list_addresses()
    ]
    if not hosts:
        hosts = [("localhost", slots_flag or 1)]
    return {
        "hostfile": "".join(f"{address} slots={slot_count}\n" for address, slot_count in hosts),
        "hydra-hosts": "".join(f"{address}:{slot_count}\n" for address, slot_count in hosts),
        "slots": str(min(slot_count for _, slot_count in hosts)),
        "hydra-ssh": HYDRA_SSH,
    }
