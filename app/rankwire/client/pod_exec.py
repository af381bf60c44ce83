"""Commands in containers, through the WebSocket protocol of the API server's pods/exec."""

import asyncio
from collections.abc import Sequence
from http import HTTPStatus
from typing import NamedTuple

import aiohttp
import msgspec

from rankwire.client.api import BAD_REQUEST, ApiError, Cluster, decode_status
from rankwire.kube import kinds
from rankwire.kube.pod import KubeStruct

# Each message starts with the number of its channel. The last message, on the status channel, is a Status.
_PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")
_STDOUT_CHANNEL = b"\x01"
_STDERR_CHANNEL = b"\x02"
_STATUS_CHANNEL = b"\x03"
_MAX_OUTPUT_BYTES = 4 * 1024 * 1024


class ExecTarget(NamedTuple):
    """A running container."""

    namespace: str
    pod_name: str
    container_name: str


class ExecResult(NamedTuple):
    """The output of a command."""

    stdout: bytes
    stderr: bytes
    error: str  # the container runtime's message if the command did not start or exit with code 0; otherwise empty


class _ExitStatus(KubeStruct):
    status: str = ""
    message: str = ""


class PodExecutor:
    """Runs commands in pods with the credentials, TLS settings and proxy of `cluster`."""

    def __init__(self, cluster: Cluster) -> None:
        self._client = cluster.api_client
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._client.rest_client.ssl_context, limit=0),
            middlewares=(_raise_api_error,),
            **self._client.configuration.client_session_kwargs or {},
        )

    async def aclose(self) -> None:
        await self._session.close()

    async def run_command(self, target: ExecTarget, command: Sequence[str], timeout_seconds: float) -> ExecResult:
        """Run `command` in `target` with no stdin. Raise `ApiError` if no result arrives within `timeout_seconds`."""
        query = [("container", target.container_name), ("stdout", "true"), ("stderr", "true")]
        _, url, headers, *_ = await self._client.param_serialize(
            "GET",
            kinds.POD.build_path(target.namespace, target.pod_name) + "/exec",
            query_params=[*query, *(("command", word) for word in command)],
            auth_settings=["BearerToken"],
        )
        configuration = self._client.configuration
        try:
            async with (
                asyncio.timeout(timeout_seconds),
                self._session.ws_connect(
                    url,
                    protocols=_PROTOCOLS,
                    headers=headers,
                    proxy=configuration.proxy,
                    server_hostname=configuration.tls_server_name,
                ) as connection,
            ):
                return await _read_result(connection)
        except TimeoutError:
            raise ApiError(HTTPStatus.GATEWAY_TIMEOUT, f"the pod did not respond in {timeout_seconds:g} s") from None
        except (aiohttp.ClientError, OSError) as error:
            cause = str(error) or type(error).__name__
            raise ApiError(HTTPStatus.BAD_GATEWAY, f"cannot open a WebSocket to the API server ({cause})") from None


async def _raise_api_error(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Raise the Status of a rejected handshake, whose body `ws_connect` would discard."""
    response = await handler(request)
    if response.status >= BAD_REQUEST:
        async with response:
            raise ApiError.from_status(response.status, decode_status(await response.read()))
    return response


async def _read_result(connection: aiohttp.ClientWebSocketResponse) -> ExecResult:
    outputs = {channel: bytearray() for channel in (_STDOUT_CHANNEL, _STDERR_CHANNEL, _STATUS_CHANNEL)}
    async for message in connection:
        if message.type is aiohttp.WSMsgType.BINARY and (output := outputs.get(message.data[:1])) is not None:
            output += message.data[1:]
            if len(output) > _MAX_OUTPUT_BYTES:
                raise ApiError(HTTPStatus.BAD_GATEWAY, f"the output exceeds the limit of {_MAX_OUTPUT_BYTES:,} bytes")
    try:
        exit_status = msgspec.json.decode(outputs[_STATUS_CHANNEL], type=_ExitStatus)
    except msgspec.DecodeError:
        raise ApiError(HTTPStatus.BAD_GATEWAY, "the connection was closed before the command had exited") from None
    error = "" if exit_status.status == "Success" else exit_status.message or "the command failed"
    return ExecResult(bytes(outputs[_STDOUT_CHANNEL]), bytes(outputs[_STDERR_CHANNEL]), error)
