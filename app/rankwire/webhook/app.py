"""The FastAPI application and its routes."""

from collections.abc import Callable
from functools import partial

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from rankwire.kube.version import OLDEST_VERSION, KubeVersion
from rankwire.webhook.avoided_nodes import AvoidedNodeReader
from rankwire.webhook.endpoint import ReviewHandler
from rankwire.webhook.lookups import ObjectLookup
from rankwire.webhook.metrics import Metrics
from rankwire.webhook.mutate import OwnerSource, mutate
from rankwire.webhook.mutate_job import mutate_job
from rankwire.webhook.mutate_status import mutate_status
from rankwire.webhook.settings import DEFAULT_SETTINGS, WebhookSettings
from rankwire.webhook.validate import validate


def create_app(
    owners: OwnerSource,
    metrics: Metrics,
    is_ready: Callable[[], bool],
    *,
    lookup: ObjectLookup | None = None,
    avoided_nodes: AvoidedNodeReader | None = None,
    require_client_certificate: bool = False,
    get_kube_version: Callable[[], KubeVersion] = lambda: OLDEST_VERSION,
    settings: WebhookSettings = DEFAULT_SETTINGS,
) -> FastAPI:
    """Create the ASGI application. `require_client_certificate` applies only to reviews."""
    disabled_telemetry = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    app = FastAPI(openapi_url=None, telemetry=disabled_telemetry)  # type: ignore[arg-type]
    handler = ReviewHandler(metrics, require_client_certificate=require_client_certificate)
    object_lookup = lookup or ObjectLookup(None)

    async def review_pod(request: Request) -> Response:
        reviewer = partial(
            mutate, owners=owners, kube_version=get_kube_version(), settings=settings, avoided_nodes=avoided_nodes
        )
        return await handler.handle_request(request, "mutate", reviewer)

    async def review_pod_status(request: Request) -> Response:
        return await handler.handle_request(request, "mutate-status", partial(mutate_status, settings=settings))

    async def review_job(request: Request) -> Response:
        return await handler.handle_request(request, "mutate-job", mutate_job)

    async def review_workload(request: Request) -> Response:
        reviewer = partial(validate, lookup=object_lookup, kube_version=get_kube_version())
        return await handler.handle_request(request, "validate", reviewer)

    # A review needs no dependency injection, and `add_route` has half the per-request overhead of `app.post`.
    app.add_route("/mutate", review_pod, methods=["POST"])
    app.add_route("/mutate-status", review_pod_status, methods=["POST"])
    app.add_route("/mutate-job", review_job, methods=["POST"])
    app.add_route("/validate", review_workload, methods=["POST"])

    @app.get("/healthz")
    async def get_liveness() -> PlainTextResponse:
        return PlainTextResponse("ok")

    @app.get("/readyz")
    async def get_readiness() -> PlainTextResponse:
        return PlainTextResponse("ok") if is_ready() else PlainTextResponse("no usable certificate", 503)

    @app.get("/metrics")
    async def get_metrics() -> Response:
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return app
