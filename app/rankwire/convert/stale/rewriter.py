"""Applies all stale reference checks to each job's templates, the ConfigMaps that they use, and other objects."""

import copy
import re
from collections.abc import Mapping, Sequence

from rankwire.convert.inputs import InputIndex, get_metadata_field
from rankwire.convert.job import LabelMeaning, Task
from rankwire.convert.layout import Layout
from rankwire.convert.stale import variables
from rankwire.convert.stale.addresses import AddressRewriter
from rankwire.convert.stale.hostnames import check_hostname_usage, qualify_own_address
from rankwire.convert.stale.labels import LabelRewriter
from rankwire.convert.stale.scope import Scope, StringField
from rankwire.convert.stale.traversal import iter_maps, iter_strings, rewrite_strings
from rankwire.convert.templates import get_all_containers
from rankwire.kube.decode import get_nested_map
from rankwire.kube.names import JOB_LABEL
from rankwire.kube.pod import Json
from rankwire.refusal import format_names

_CONFIG_MAP_REFERENCES = (".configMap", ".configMapRef", ".configMapKeyRef")
_OBJECT_REFERENCES = (*_CONFIG_MAP_REFERENCES, ".secret", ".secretRef", ".secretKeyRef")


class StaleReferenceRewriter:
    """Rewrites unambiguous stale references with a note, and reports the others as problems of their object."""

    def __init__(self, layouts: Sequence[Layout], inputs: InputIndex) -> None:
        self._addresses = AddressRewriter(layouts)
        self._labels = LabelRewriter(layouts)
        self._inputs = inputs
        self._layouts_by_name = {layout.job.name: layout for layout in layouts}
        self._rewritten_ids: set[int] = set()
        self._strings_by_task_id: dict[int, list[StringField]] = {}

    def rewrite_job(self, layout: Layout) -> None:
        """Rewrite the templates of `layout.job` and their ConfigMaps. Call this before emitting the job."""
        job = layout.job
        job_scope = Scope(namespace=job.namespace, notes=job.notes, problems=job.problems, layout=layout)
        self._rewrite_tree(copy.replace(job_scope, title="elasticPolicy"), job.elastic_policy or {})
        for task in job.tasks:
            variables.drop_overridden_env(job, task)
            scope = copy.replace(
                job_scope,
                title=f"task {task.name}",
                task=task,
                job_name_variables=_find_job_name_variables(layout, task),
            )
            strings: list[StringField] = []
            for tree_scope, tree in [(scope, task.template), *self._find_config_maps(scope, task)]:
                self._rewrite_tree(tree_scope, tree)
                strings += [StringField(tree_scope, path, text) for path, text in iter_strings(tree)]
            self._strings_by_task_id[id(task)] = strings
            check_hostname_usage(layout, task, strings)
            _check_removed_resources(scope, task, strings=strings, removed_resources=job.removed_resources)
            scope_without_notes = copy.replace(scope, notes=[])
            preserved_env = {
                name: self._addresses.rewrite_text(scope_without_notes, name, value)
                for name, value in task.preserved_env.items()
            }
            variables.append_preserved_env(task, preserved_env)

    def check_env(self, layout: Layout, task: Task, env_names: Mapping[str, set[str]]) -> None:
        """Check an emitted `task` against `env_names`, the variables of each container after admission."""
        variables.check_removed_env(
            layout.job,
            task,
            strings=self._strings_by_task_id[id(task)],
            env_names={*names for names in env_names.values()},
        )
        for container in get_all_containers(task.template):
            names = env_names.get(container.get("name", ""), set())
            variables.preserve_env_from(layout.job, task, container=container, env_names=names, inputs=self._inputs)

    def rewrite_passthrough_object(self, manifest: Json, notes: list[str], problems: list[str]) -> None:
        """Rewrite an unconverted `manifest`. Call this after `rewrite_job`, which handles the jobs' ConfigMaps."""
        scope = Scope(namespace=get_metadata_field(manifest, "namespace"), notes=notes, problems=problems)
        self._rewrite_tree(scope, manifest)
        for path, node in iter_maps(manifest):
            name = str(node.get("name"))
            if path.endswith(".service"):
                if self._addresses.rewrite_text(copy.replace(scope, notes=[]), path, name) != name:
                    scope.add_problem(
                        path,
                        f"the operator's Service {format_names([name])} no longer exists; "
                        "add a Service that selects that pod",
                    )
            elif (
                path.endswith(".scaleTargetRef")
                and name in self._layouts_by_name
                and str(node.get("kind")).endswith("Job")
            ):
                scope.add_problem(
                    path,
                    f"the autoscaler targets the converted job {format_names([name])}, "
                    "but a Job has no scale subresource; remove the autoscaler",
                )
        layout = self._layouts_by_name.get(get_metadata_field(manifest, "name") or "")
        if layout and self._inputs.find_object("Service", layout.job.name, layout.job.namespace) is manifest:
            _check_job_service(scope, manifest, layout)

    def _rewrite_tree(self, scope: Scope, tree: Json) -> None:
        def rewrite_text(path: str, text: str) -> str:
            if scope.task:
                text = qualify_own_address(scope, scope.task, path=path, text=text)
            return self._labels.rewrite_text(scope, path, self._addresses.rewrite_text(scope, path, text))

        # A second rewrite of the same tree would mistake new hostnames for old ones.
        if tree and id(tree) not in self._rewritten_ids:
            self._rewritten_ids.add(id(tree))
            self._labels.rewrite_fields(scope, tree)
            rewrite_strings(tree, rewrite_text)

    def _find_config_maps(self, scope: Scope, task: Task) -> list[tuple[Scope, Json]]:
        names = dict.fromkeys(
            str(node.get("name")) for path, node in iter_maps(task.template) if path.endswith(_CONFIG_MAP_REFERENCES)
        )
        return [
            (copy.replace(scope, title=f"ConfigMap {format_names([name])}"), config_map)
            for name in names
            if (config_map := self._inputs.find_object("ConfigMap", name, scope.namespace))
        ]


def _find_job_name_variables(layout: Layout, task: Task) -> frozenset[str]:
    keys = [key for key, meaning in layout.job.operator.labels.items() if meaning is LabelMeaning.JOB]
    return frozenset(
        str(entry.get("name"))
        for container in get_all_containers(task.template)
        for entry in container.get("env", ())
        if entry.get("value") == layout.job.name
        or any(key in str(get_nested_map(entry, "valueFrom", "fieldRef").get("fieldPath")) for key in keys)
    )


def _check_removed_resources(
    scope: Scope, task: Task, *, strings: Sequence[StringField], removed_resources: Mapping[str, str]
) -> None:
    """Report uses of `removed_resources`: file paths in `strings`, and object names in the references of `task`."""
    references = [
        (path, node.get("secretName") or node.get("name"))
        for path, node in iter_maps(task.template)
        if path.endswith(_OBJECT_REFERENCES)
    ]
    for name, description in removed_resources.items():
        message = f"{format_names([name])} {description}"
        if name.startswith("/"):
            for field in strings:
                if re.search(rf"{re.escape(name)}\b", field.text):
                    field.scope.add_problem(field.path, message)
        else:
            for path, referenced_name in references:
                if referenced_name == name:
                    scope.add_problem(path, message)


def _check_job_service(scope: Scope, service: Json, layout: Layout) -> None:
    """Report a `service` that has the job's name but cannot provide pod addresses. rankwire will not replace it."""
    job = layout.job
    spec = service["spec"] if isinstance(service.get("spec"), dict) else {}
    selector = get_nested_map(spec, "selector")
    has_all_pods = selector and all(
        selector.items() <= (get_nested_map(task.template, "metadata", "labels") | {JOB_LABEL: job.name}).items()
        for task in job.tasks
    )
    if job.pod_count > 1 and not (has_all_pods and spec.get("clusterIP") == "None"):
        scope.add_problem(
            "metadata.name",
            f"the job's pods need a headless Service named {format_names([job.name])} that selects all of them; "
            "rename this Service",
        )
