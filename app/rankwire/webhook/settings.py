"""The webhook's configurable behaviour."""

from dataclasses import dataclass

from rankwire.plugins.supervision import SupervisorSettings


@dataclass(frozen=True)
class WebhookSettings:
    """The options of `rankwire serve` that change the result of a review."""

    supervisor: SupervisorSettings = SupervisorSettings()  # noqa: RUF009 - frozen
    should_replace_evicted_pods: bool = True
    should_fail_interrupted_pods: bool = True
    should_avoid_nodes: bool = True


DEFAULT_SETTINGS = WebhookSettings()
