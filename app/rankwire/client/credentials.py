"""The credentials of a kubeconfig user: token files, credential plugins and impersonation."""

import asyncio
import base64
import contextlib
import json
import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from rankwire.client.kubeconfig import ClusterConfigError, Context
from rankwire.kube.pod import Json

_STATIC_CREDENTIAL_KEYS = frozenset({"token", "tokenFile", "username", "client-certificate", "client-certificate-data"})


def build_impersonation_headers(user: Json) -> list[tuple[str, str]]:
    """Build the HTTP headers for the `as`, `as-uid`, `as-groups` and `as-user-extra` fields of `user`."""
    headers = []
    if "as" in user:
        headers.append(("Impersonate-User", user["as"]))
    if "as-uid" in user:
        headers.append(("Impersonate-Uid", user["as-uid"]))
    headers += [("Impersonate-Group", group) for group in user.get("as-groups", ())]
    for key, values in user.get("as-user-extra", {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return headers


def _get_oidc_token(auth_provider: Json) -> str:
    """Return the unexpired `id-token` of `auth_provider`. The refresh token is never sent anywhere."""
    if auth_provider.get("name") != "oidc":
        raise ClusterConfigError(
            f"auth-provider.name is {auth_provider.get('name')!r}, but kubectl supports only 'oidc'; "
            "configure the provider's credential plugin under exec"
        )
    token = str((auth_provider.get("config") or {}).get("id-token"))
    with contextlib.suppress(ValueError, LookupError, TypeError):
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        if claims["exp"] > datetime.now(UTC).timestamp():
            return token
    raise ClusterConfigError(
        "the id-token of auth-provider oidc is missing, invalid or expired, and rankwire does not renew it; "
        "run any kubectl command to renew it, or configure a credential plugin such as kubelogin under exec"
    )


class CredentialProvider:
    """The source of a context's current credentials. A credential plugin's output is cached until it expires."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = asyncio.Lock()
        self._exec_status: Json = {}

    async def resolve_user(self) -> Json:
        """Return the context's user, with `tokenFile`, `auth-provider` and `exec` replaced by static credentials."""
        user = dict(self._context.user)
        if token_path := user.pop("tokenFile", None):
            user["token"] = Path(token_path).read_text()  # noqa: ASYNC240
        if auth_provider := user.pop("auth-provider", None):
            user["token"] = _get_oidc_token(auth_provider)
        if (plugin := user.pop("exec", None)) and _STATIC_CREDENTIAL_KEYS.isdisjoint(user):
            exec_status = await self._get_exec_status(plugin)
            user["token"] = exec_status.get("token")
            user["client-certificate-data"] = base64.b64encode(exec_status.get("clientCertificateData", "").encode())
            user["client-key-data"] = base64.b64encode(exec_status.get("clientKeyData", "").encode())
        user["token"] = (user.get("token") or "").strip()
        if not user["token"].isprintable():
            raise ClusterConfigError(
                "the kubeconfig user's token contains a line break or a control character; remove that character"
            )
        return {key: value for key, value in user.items() if value}

    async def _get_exec_status(self, plugin: Json) -> Json:
        async with self._lock:
            expiry = self._exec_status.get("expirationTimestamp")
            if not self._exec_status or (expiry and datetime.fromisoformat(expiry) <= datetime.now(UTC)):
                self._exec_status = await _run_credential_plugin(plugin, self._context.cluster)
            return self._exec_status


async def _run_credential_plugin(plugin: Json, cluster: Json) -> Json:
    """Run `plugin` and return its ExecCredential's `status`. The process inherits the terminal, so it can prompt."""
    command = plugin["command"]
    is_interactive = sys.stdin.isatty() and plugin.get("interactiveMode") != "Never"
    spec: Json = {"interactive": is_interactive}
    if plugin.get("provideClusterInfo"):
        extensions = {entry["name"]: entry["extension"] for entry in cluster.get("extensions", ())}
        spec["cluster"] = {**cluster, "config": extensions.get("client.authentication.k8s.io/exec")}
    exec_info = {"apiVersion": plugin["apiVersion"], "kind": "ExecCredential", "spec": spec}
    plugin_env = {variable["name"]: variable["value"] for variable in plugin.get("env") or ()}
    try:
        process = await asyncio.create_subprocess_exec(
            command,
            *plugin.get("args") or (),
            env={**os.environ, **plugin_env, "KUBERNETES_EXEC_INFO": json.dumps(exec_info)},
            stdin=None if is_interactive else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
        )
    except OSError as error:
        hint = plugin.get("installHint") or "install the plugin, or correct exec.command in the kubeconfig"
        raise ClusterConfigError(f"cannot run the credential plugin {command} ({error.strerror}); {hint}") from None
    stdout, _ = await process.communicate()
    if process.returncode:
        raise ClusterConfigError(
            f"the credential plugin {command} failed with exit code {process.returncode}; log in again"
        )
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
        status: Json = json.loads(stdout)["status"]
        if status.get("token") or status["clientKeyData"]:
            return status
    raise ClusterConfigError(
        f"the credential plugin {command} printed no ExecCredential with status.token or status.clientKeyData; "
        "check exec.command and exec.args in the kubeconfig"
    )
