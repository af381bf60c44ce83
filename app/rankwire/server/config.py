"""The uvicorn settings that the webhook and the controller share."""

from typing import Any

import uvicorn
from starlette.types import ASGIApp

from rankwire.server.connections import Connection


def build_server_config(app: ASGIApp, **options: Any) -> uvicorn.Config:
    """Return the configuration that serves `app` with rankwire's connection limits. `options` go to uvicorn."""
    return uvicorn.Config(
        app,
        http=Connection,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        **options,
    )
