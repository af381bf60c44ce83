"""Selection of the cluster, user, namespace and proxy, by kubectl's rules."""

import contextlib
import os
from http import HTTPStatus
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import SplitResult, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client import ApiClient, Configuration
from kubernetes.aio.config import incluster_config

from rankwire.client.api import ApiError, Cluster
from rankwire.client.credentials import CredentialProvider, build_impersonation_headers
from rankwire.client.kubeconfig import ClusterConfigError, Context, read_context

__all__ = ["ClusterConfigError", "connect", "connect_as_user", "find_proxy"]

# The client library does little validation, so an invalid kubeconfig can raise any of these.
_CONFIG_ERRORS = (config.ConfigException, aiohttp.ClientError, OSError, ValueError, KeyError, TypeError, AttributeError)
_LOOPBACK_NO_PROXY = ("localhost", "127.0.0.0/8", "::1")
_ENTRY_NAME = "selected"
_CA_KEYS = frozenset({"certificate-authority", "certificate-authority-data"})
_MAX_THROTTLED_RETRIES = 10  # as in kubectl


async def connect(kubeconfig: str | None = None) -> Cluster:
    """Create a server's client: from the pod's service account, unless `kubeconfig` is set or no account exists."""
    return await _create_cluster(kubeconfig, None, prefer_service_account=not kubeconfig)


async def connect_as_user(kubeconfig: str | None = None, context: str | None = None) -> Cluster:
    """Create a CLI command's client: from `context` in `kubeconfig`, falling back to the pod's service account."""
    cluster = await _create_cluster(kubeconfig, context, prefer_service_account=False)
    cluster.max_throttled_retries = _MAX_THROTTLED_RETRIES
    return cluster


async def _create_cluster(kubeconfig: str | None, context_name: str | None, *, prefer_service_account: bool) -> Cluster:
    configuration = Configuration()
    # Python's default strict X.509 verification rejects many clusters' CAs, which kubectl accepts.
    configuration.disable_strict_ssl_verification = True
    try:
        pod_namespace = _find_pod_namespace()
        context = None if prefer_service_account and pod_namespace else read_context(kubeconfig, context_name)
        if context:
            await _load_context(context, configuration)
        elif pod_namespace:
            config.load_incluster_config(configuration)
        else:
            path = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
            raise ClusterConfigError(
                f"no service account is mounted, and {path} is not a kubeconfig with a current context; "
                "set KUBECONFIG, or run `kubectl config use-context`"
            )
        headers = build_impersonation_headers(context.user) if context else []
        # With trust_env, aiohttp would read .netrc and ignore the CIDR ranges in NO_PROXY.
        configuration.client_session_kwargs = {"trust_env": False, "headers": headers}
        configuration.proxy = configuration.proxy or find_proxy(configuration.host)
        if configuration.proxy and not configuration.proxy.startswith("http"):
            # The rest of the URL may contain a password.
            raise ClusterConfigError(
                f"the proxy URL has scheme {urlsplit(configuration.proxy).scheme!r}, "
                "but only HTTP and HTTPS proxies are supported; change proxy-url or HTTPS_PROXY"
            )
        return Cluster(ApiClient(configuration), (context and context.namespace) or pod_namespace or "default")
    except _CONFIG_ERRORS as error:
        raise ClusterConfigError(f"cannot load the cluster's credentials: {error}") from None


def _find_pod_namespace() -> str | None:
    """Return the namespace of the current pod, or None outside a pod that mounts a service account token."""
    token_path = Path(incluster_config.SERVICE_TOKEN_FILENAME)
    if not (os.environ.get("KUBERNETES_SERVICE_HOST") and token_path.exists()):
        return None
    with contextlib.suppress(FileNotFoundError):
        return os.environ.get("POD_NAMESPACE") or token_path.with_name("namespace").read_text().strip()
    return "default"


async def _load_context(context: Context, configuration: Configuration) -> None:
    """Load `context` into `configuration`, and install a hook that refreshes the bearer token."""
    credential_provider = CredentialProvider(context)
    user = await credential_provider.resolve_user()
    if context.cluster.get("insecure-skip-tls-verify") and not _CA_KEYS.isdisjoint(context.cluster):
        raise ClusterConfigError(
            "the kubeconfig's cluster sets both insecure-skip-tls-verify and a certificate authority, "
            "which kubectl refuses; remove one"
        )
    minimal_kubeconfig = {
        "clusters": [{"name": _ENTRY_NAME, "cluster": context.cluster}],
        "users": [{"name": _ENTRY_NAME, "user": user}],
        "contexts": [{"name": _ENTRY_NAME, "context": {"cluster": _ENTRY_NAME, "user": _ENTRY_NAME}}],
    }
    await config.load_kube_config_from_dict(minimal_kubeconfig, _ENTRY_NAME, configuration)

    async def refresh_token(_: Configuration) -> None:
        try:
            refreshed_user = await credential_provider.resolve_user()
            configuration.api_key["BearerToken"] = f"Bearer {refreshed_user['token']}"
        except (ClusterConfigError, *_CONFIG_ERRORS) as error:
            raise ApiError(HTTPStatus.UNAUTHORIZED, f"cannot refresh the bearer token: {error}") from None

    if "token" in user:
        configuration.refresh_api_key_hook = refresh_token  # type: ignore[assignment]


def find_proxy(url: str) -> str | None:
    """Return the proxy URL that HTTP_PROXY, HTTPS_PROXY and NO_PROXY select for `url`, or None."""
    server = urlsplit(url)
    proxy = _get_proxy_variable(f"{server.scheme}_proxy")
    no_proxy_entries = [*_LOOPBACK_NO_PROXY, *map(str.strip, _get_proxy_variable("no_proxy").split(","))]
    if not proxy or any(_is_excluded_from_proxy(server, entry) for entry in no_proxy_entries):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _get_proxy_variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _is_excluded_from_proxy(server: SplitResult, no_proxy_entry: str) -> bool:
    try:
        return ip_address(server.hostname or "") in ip_network(no_proxy_entry, strict=False)
    except ValueError:
        return bool(proxy_bypass_environment(server.netloc, {"no": no_proxy_entry.removeprefix("*.")}))
