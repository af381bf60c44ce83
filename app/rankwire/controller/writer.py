"""The API requests that apply write actions to objects, pods and workloads."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime
from secrets import token_hex

from rankwire import pki
from rankwire.client.api import CONFLICT, FORBIDDEN, ApiError, Cluster
from rankwire.controller.actions import (
    CreateObject,
    DeleteObject,
    EnsureSecret,
    LabelPod,
    ReplacePods,
    TerminateWorkload,
    UpdateObject,
    WriteAction,
)
from rankwire.controller.job_key import JobKey
from rankwire.controller.manifests import (
    SECRET_CREATED_ANNOTATION,
    build_metadata,
    get_secret_owner_uid,
    has_secret_created_annotation,
)
from rankwire.controller.timestamps import format_timestamp
from rankwire.kube import kinds
from rankwire.kube.kinds import Kind
from rankwire.kube.pod import Json, OwnerReference, PartialObjectMetadata
from rankwire.log import build_log_fields
from rankwire.plugins.resources import Generated, Secret
from rankwire.workloads.registry import find_owner_kind, get_workload_adapter, parse_workload

logger = logging.getLogger(__name__)


class SecretNameConflictError(Exception):
    """A Secret named `secret_name` already exists: a user created it, or it awaits garbage collection."""

    def __init__(self, secret_name: str) -> None:
        super().__init__(f"the Secret {secret_name} already exists")
        self.secret_name = secret_name


def describe_action(action: WriteAction | ReplacePods) -> str:
    """Return a verb phrase for `action`, such as `create the Service train`, for use in error messages."""
    match action:
        case LabelPod(name):
            return f"label the pod {name}"
        case ReplacePods(replacements):
            return f"replace the pod {replacements[0].pod}"
        case TerminateWorkload(reference):
            return f"terminate the {reference.kind} {reference.name}"
        case EnsureSecret(secret) | CreateObject(secret=Secret() as secret):
            return f"create the Secret {secret.name} and its ConfigMap"
        case CreateObject((kind, name)):
            return f"create the {kind.name} {name}"
        case UpdateObject((kind, name)):
            return f"update the {kind.name} {name}"
        case DeleteObject((kind, name)):
            return f"delete the {kind.name} {name}"


class Writer:
    """The writer for one job. Changes have a uid or resourceVersion precondition, so two controllers are safe."""

    def __init__(self, cluster: Cluster, job: JobKey) -> None:
        self._cluster = cluster
        self._job = job

    async def apply_action(self, action: WriteAction) -> None:
        """Send the requests for `action`. Raise `ApiError` or `SecretNameConflictError` on failure."""
        match action:
            case LabelPod(name, uid, labels):
                patch = {"metadata": {"uid": uid, "labels": labels}}
                await self._cluster.patch(self._build_path(kinds.POD, name), patch)
                self._log_write("labelled", kinds.POD, name, labels=labels)
            case CreateObject((kind, name), body, secret):
                # The controller cannot read Secrets. It creates the owner ConfigMap only while the Secret's name is
                # available, so the ConfigMap proves that a Secret with that name is managed.
                if secret and not await self._is_secret_name_available(secret.name):
                    raise SecretNameConflictError(name)
                created = await self._cluster.create(kind.build_path(self._job.namespace), body)
                self._log_write("created", kind, name)
                if secret:
                    await self._generate_secret(secret, created)
            case UpdateObject((kind, name), resource_version, operations, new_owners):
                await self._verify_owners_exist(new_owners)
                precondition = {"op": "replace", "path": "/metadata/resourceVersion", "value": resource_version}
                await self._cluster.patch(self._build_path(kind, name), [precondition, *operations])
                self._log_write("updated", kind, name)
            case DeleteObject((kind, name), uid, resource_version, new_owners):
                await self._verify_owners_exist(new_owners)
                await self._cluster.delete(self._build_path(kind, name), uid, resource_version)
                self._log_write("deleted", kind, name)
            case EnsureSecret(secret, config_map):
                await self._ensure_secret(secret, config_map)
            case TerminateWorkload():
                await self._terminate_workload(action)

    def _build_path(self, kind: Kind, name: str) -> str:
        return kind.build_path(self._job.namespace, name)

    def _log_write(self, message: str, kind: Kind, name: str, **extra_fields: object) -> None:
        log_fields = build_log_fields(
            kind=kind.name, namespace=self._job.namespace, name=name, job=self._job.name, **extra_fields
        )
        logger.info(message, extra=log_fields)

    async def _verify_owners_exist(self, owners: Iterable[OwnerReference]) -> None:
        """Raise a conflict `ApiError` if a workload in `owners` has been deleted.

        A snapshot reads workloads before objects, so an object can be newer than a workload's deletion: an orphaning
        deletion may have removed its owner, or another controller may have created it for the next run. In both cases,
        writing the object on behalf of the deleted workload would remove it from running pods.
        """
        for owner in owners:
            if (kind := find_owner_kind(owner)) and kind != kinds.POD:
                current = await self._cluster.get(self._build_path(kind, owner.name), PartialObjectMetadata)
                if current is None or current.metadata.uid != owner.uid or current.metadata.deletion_timestamp:
                    raise ApiError(CONFLICT, f"the owner {owner.kind} {owner.name} (uid {owner.uid}) has been deleted")

    async def _try_create_secret(self, metadata: Json, files: Json, *, dry_run: bool) -> bool:
        """Create a Secret that contains `files`. Return False if `metadata.name` is already in use."""
        body = {"metadata": metadata, "stringData": files}
        try:
            await self._cluster.create(kinds.SECRET.build_path(self._job.namespace), body, dry_run=dry_run)
        except ApiError as error:
            if error.status == CONFLICT:
                return False
            raise
        return True

    async def _is_secret_name_available(self, name: str) -> bool:
        """Test `name` with a dry-run create request, which is not charged to the ResourceQuota."""
        return await self._try_create_secret(build_metadata(name, self._job.name, []), {}, dry_run=True)

    async def _generate_secret(self, secret: Secret, config_map: Json) -> None:
        """Create `secret` with newly generated credentials and `config_map` as its owner."""
        private_key, public_key = pki.generate_ssh_key_pair()
        credentials = {
            Generated.SSH_PRIVATE_KEY: private_key,
            Generated.SSH_PUBLIC_KEY: public_key,
            Generated.TOKEN: token_hex(),
        }
        files = {
            file_name: content if isinstance(content, str) else credentials[content]
            for file_name, content in secret.files.items()
        }
        owner = OwnerReference(
            api_version=kinds.CONFIG_MAP.api_version,
            kind=kinds.CONFIG_MAP.name,
            name=secret.name,
            uid=config_map["metadata"]["uid"],
        )
        if await self._try_create_secret(build_metadata(secret.name, self._job.name, [owner]), files, dry_run=False):
            self._log_write("created", kinds.SECRET, secret.name)
        await self._mark_secret_created(config_map)

    async def _mark_secret_created(self, config_map: Json) -> None:
        metadata = config_map["metadata"]
        if get_secret_owner_uid(config_map) != metadata["uid"]:
            patch = {"metadata": {"uid": metadata["uid"], "annotations": {SECRET_CREATED_ANNOTATION: metadata["uid"]}}}
            await self._cluster.patch(self._build_path(kinds.CONFIG_MAP, metadata["name"]), patch)

    async def _ensure_secret(self, secret: Secret, config_map: Json) -> None:
        try:
            is_missing = await self._is_secret_name_available(secret.name)
        except ApiError as error:
            # An exhausted quota also denies the dry run, and this Secret may be the one that exhausted the quota.
            if error.status == FORBIDDEN and has_secret_created_annotation(config_map):
                return
            raise
        if is_missing:
            await self._generate_secret(secret, config_map)
        elif not has_secret_created_annotation(config_map):
            await self._mark_secret_created(config_map)

    async def _terminate_workload(self, action: TerminateWorkload) -> None:
        """Add a terminal condition to the workload's status, unless it has finished, been deleted or been replaced."""
        kind = find_owner_kind(action.reference)
        if kind is None:
            return
        path = self._build_path(kind, action.reference.name)
        stored = await self._cluster.get(path, Json)
        if not stored:
            return
        workload = parse_workload(stored)
        if not workload or workload.metadata.uid != action.reference.uid:
            return
        if workload.state.is_finished and not workload.state.is_termination_blocked:
            return
        now = format_timestamp(datetime.now(UTC))
        reason = "JobSucceeded" if action.succeeded else "JobFailed"
        condition = {
            "reason": reason,
            "message": f"rankwire: {action.message.removeprefix('rankwire: ')}",
            "lastProbeTime": now,
            "lastTransitionTime": now,
        }
        status = get_workload_adapter(workload).build_termination_patch(stored, condition, succeeded=action.succeeded)
        precondition = {"resourceVersion": workload.metadata.resource_version}
        await self._cluster.patch(f"{path}/status", {"metadata": precondition, "status": status})
        self._log_write("terminated", workload.kind, workload.metadata.name, reason=reason)
