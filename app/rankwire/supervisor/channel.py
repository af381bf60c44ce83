"""Framing and authentication of the messages on one connection. This module does no I/O."""

from __future__ import annotations

import hmac

from .messages import InvalidMessageError, Message, decode

NONCE_BYTES = 32
MAX_LINE_BYTES = 64 * 1024
_SIGNATURE_BYTES = 64


class Channel:
    """One endpoint of a connection.

    Each endpoint first sends a random nonce. The HMAC of every later line covers the job's token, both nonces, the
    direction and the sequence number. The token is never transmitted, and no line can be forged, replayed or reflected.
    """

    def __init__(self, token: bytes, nonce: bytes, *, is_leader: bool) -> None:
        self._token = token
        self._nonce = nonce
        self._is_leader = is_leader
        self._session_key = b""
        self._buffer = b""
        self._sent_count = 0
        self._received_count = 0

    @property
    def is_open(self) -> bool:
        """Whether the peer's nonce has been received, which `sign_payload` requires."""
        return bool(self._session_key)

    def sign_payload(self, payload: bytes) -> bytes:
        """Return the signed line for `payload`, an encoded message."""
        self._sent_count += 1
        return b"%s%s\n" % (self._compute_signature(self._is_leader, self._sent_count, payload), payload)

    def feed_bytes(self, data: bytes) -> list[Message]:
        """Buffer `data` and return the completed messages. The channel is unusable after `InvalidMessageError`."""
        self._buffer += data
        if not self._session_key:
            if len(self._buffer) < NONCE_BYTES:
                return []
            peer_nonce = self._buffer[:NONCE_BYTES]
            self._buffer = self._buffer[NONCE_BYTES:]
            nonces = self._nonce + peer_nonce if self._is_leader else peer_nonce + self._nonce
            self._session_key = hmac.digest(self._token, nonces, "sha256")
        *lines, self._buffer = self._buffer.split(b"\n")
        max_length = max(map(len, (*lines, self._buffer)))
        if max_length > MAX_LINE_BYTES:
            raise InvalidMessageError(f"line length is {max_length} bytes, but the limit is {MAX_LINE_BYTES}")
        return [self._verify_and_decode(line[:_SIGNATURE_BYTES], line[_SIGNATURE_BYTES:]) for line in lines]

    def _verify_and_decode(self, signature: bytes, payload: bytes) -> Message:
        self._received_count += 1
        expected_signature = self._compute_signature(not self._is_leader, self._received_count, payload)
        if not hmac.compare_digest(signature, expected_signature):
            raise InvalidMessageError(f"signature of line {self._received_count} does not match the job's token")
        return decode(payload)

    def _compute_signature(self, is_from_leader: bool, sequence_number: int, payload: bytes) -> bytes:
        signed_data = b"%d %d %s" % (is_from_leader, sequence_number, payload)
        return hmac.digest(self._session_key, signed_data, "sha256").hex().encode()
