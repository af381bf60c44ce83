"""The plugin API. A plugin declares a framework's requirements, and has no access to JSON patches, HTTP or a cluster.

Third-party plugins import only from this module. docs/extending.md has an example.
"""

from rankwire.annotations.model import Port, build_range_validator
from rankwire.kube.pod import Container, Pod
from rankwire.plugins.accelerators import count_accelerators
from rankwire.plugins.config import (
    POD_IP,
    CommandLine,
    ContainerConfig,
    InitContainer,
    ListenPort,
    Mount,
    PodConfig,
    PodFile,
    SecretVolume,
    Value,
    escape_variable_references,
    validate_variable_size,
)
from rankwire.plugins.flags import Flags, LauncherChoice, LauncherFlags, MasterWorkerFlags, Role
from rankwire.plugins.interfaces import (
    TaskPods,
    WithElasticity,
    WithEnvRules,
    WithStartOrder,
    WithSupervisor,
    WithTemplateWarnings,
)
from rankwire.plugins.lifecycle import Lifecycle
from rankwire.plugins.plugin import Plugin, PluginContext, RankedPlugin
from rankwire.plugins.resources import (
    ConfigMap,
    Generated,
    NetworkPolicy,
    Resource,
    Secret,
    Service,
    validate_config_map_size,
)
from rankwire.plugins.roles import Roles
from rankwire.refusal import Refusal, format_names, quote
from rankwire.workloads.job import Job, Position, Task

__all__ = [
    "POD_IP",
    "CommandLine",
    "ConfigMap",
    "Container",
    "ContainerConfig",
    "Flags",
    "Generated",
    "InitContainer",
    "Job",
    "LauncherChoice",
    "LauncherFlags",
    "Lifecycle",
    "ListenPort",
    "MasterWorkerFlags",
    "Mount",
    "NetworkPolicy",
    "Plugin",
    "PluginContext",
    "Pod",
    "PodConfig",
    "PodFile",
    "Port",
    "Position",
    "RankedPlugin",
    "Refusal",
    "Resource",
    "Role",
    "Roles",
    "Secret",
    "SecretVolume",
    "Service",
    "Task",
    "TaskPods",
    "Value",
    "WithElasticity",
    "WithEnvRules",
    "WithStartOrder",
    "WithSupervisor",
    "WithTemplateWarnings",
    "build_range_validator",
    "count_accelerators",
    "escape_variable_references",
    "format_names",
    "quote",
    "validate_config_map_size",
    "validate_variable_size",
]
