"""Who may ask, how often, and how much the service takes on at once."""

import asyncio
import hmac
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from starlette.requests import ClientDisconnect, Request

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.hashing import b3
from kit.parsing.limits import MIB, Limits
from kit.server.form import is_form
from kit.trust.tokens import Token

_BUFFERED_BYTES = 1024 * MIB
"""For all bodies together. One that is larger is taken when it is the only one."""
_SILENCE_SECONDS = 60


@dataclass
class _Caller:
    digest: str
    read_only: bool
    allowance: float
    counted_at: float


@dataclass
class Slot:
    """A request in progress."""

    buffered: int = 0


class AccessControl:
    """Used from the event loop alone, so it needs no lock."""

    def __init__(self, tokens: Sequence[Token], per_minute: int, max_requests: int, limits: Limits) -> None:
        now = time.monotonic()
        self._callers = [_Caller(b3(token.secret.encode()), token.read_only, per_minute, now) for token in tokens]
        self._per_minute, self._max_requests, self._limits = per_minute, max_requests, limits
        self._buffered = 0
        self.in_progress = 0
        self.closing = False
        """New requests are refused."""
        self.stopped = False
        """The service no longer waits for the requests in progress."""

    @contextmanager
    def admit(self, request: Request) -> Iterator[Slot]:
        caller = self._identify(request.headers.get("authorization", ""))
        self._count(caller)
        if caller.read_only and request.method not in ("GET", "HEAD"):
            raise KitError(Code.ACCESS_DENIED, "This token may only read.")
        self.require_open()
        if self.in_progress >= self._max_requests:
            raise _overloaded()
        slot = Slot()
        self.in_progress += 1
        try:
            yield slot
        finally:
            self.in_progress -= 1
            self._buffered -= slot.buffered

    def require_open(self) -> None:
        if self.closing:
            raise KitError(Code.SERVICE_UNAVAILABLE, "The service is shutting down, and did not process the request.")

    async def body(self, request: Request, slot: Slot) -> bytes:
        """Refuses on the declared length before it reads, and on the real one as it reads."""
        allowance = self._limits.max_side_file_bytes if is_form(request.headers.get("content-type", "")) else 0
        if request.headers.get("content-encoding", "identity").lower() != "identity":
            remedy = "Send the file as it is. A compressed file needs no header."
            raise KitError(Code.USAGE_INVALID, "Content-Encoding is not supported.", remedy=remedy)
        self._require_room(int(request.headers.get("content-length", 0)), allowance, slot)
        chunks, loop = [], asyncio.get_running_loop()
        try:
            async with asyncio.timeout(_SILENCE_SECONDS) as silence:
                async for chunk in request.stream():
                    self._require_room(slot.buffered + len(chunk), allowance, slot)
                    chunks.append(chunk)
                    slot.buffered += len(chunk)
                    self._buffered += len(chunk)
                    silence.reschedule(loop.time() + _SILENCE_SECONDS)
        except (TimeoutError, ClientDisconnect) as error:
            message = "The body stopped arriving, and the request was not processed."
            raise KitError(Code.NETWORK_TIMEOUT, message, remedy="Send the request again.") from error
        return b"".join(chunks)

    def _require_room(self, size: int, allowance: int, slot: Slot) -> None:
        self._limits.check("max_document_bytes", size - allowance)
        others = self._buffered - slot.buffered
        if others and others + size > _BUFFERED_BYTES:
            raise _overloaded()

    def _identify(self, authorization: str) -> _Caller:
        scheme, _, secret = authorization.partition(" ")
        digest = b3(secret.strip().encode())
        # Hashes have one length, and every token is compared, so timing reveals no token.
        matches = [caller for caller in self._callers if hmac.compare_digest(caller.digest, digest)]
        if scheme.lower() != "bearer" or not matches:
            remedy = "Send a token from the service's token file as `Authorization: Bearer TOKEN`."
            raise KitError(Code.CREDENTIALS_INVALID, "The token is missing or was not accepted.", remedy=remedy)
        return matches[0]

    def _count(self, caller: _Caller) -> None:
        """A token bucket that holds one minute's requests."""
        now, per_second = time.monotonic(), self._per_minute / 60
        caller.allowance = min(caller.allowance + (now - caller.counted_at) * per_second, self._per_minute)
        caller.counted_at = now
        if caller.allowance < 1:
            error = KitError(Code.RATE_LIMIT, requestsPerMinute=self._per_minute)
            error.retry_after = 1000 * math.ceil((1 - caller.allowance) / per_second)
            raise error
        caller.allowance -= 1


def _overloaded() -> KitError:
    return KitError(Code.SERVICE_UNAVAILABLE, "The service is overloaded, and did not process the request.")
