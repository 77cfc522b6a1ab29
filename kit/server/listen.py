"""The socket, TLS, and an orderly stop."""

import errno
import logging
import socket
import ssl
import time
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import uvicorn
from starlette.types import ASGIApp

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, shown_path
from kit.server.auth import AccessControl

_GRACE_SECONDS = 30
_BACKLOG = 2048


class Tls(NamedTuple):
    certificate: Path
    key: Path | None

    def check(self) -> None:
        for path in filter(None, self):
            with file_errors(shown_path(path)):
                path.read_bytes()
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.certificate, self.key, password="")
        except ssl.SSLError as error:
            message = "The TLS certificate and key are not PEM, do not belong together, or need a passphrase."
            raise KitError(Code.USAGE_INVALID, message, option="--tls-cert") from error


def bind(host: str, port: int) -> socket.socket:
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        bound = socket.create_server(address, family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "errno", None)
        if cause == errno.EADDRINUSE:
            remedy = "Stop the program that has it, or choose another with `--port`."
            raise KitError(Code.STATE_CONFLICT, "The port is in use.", remedy=remedy, port=port) from error
        if cause == errno.EACCES:
            remedy = "Choose a port above 1023."
            raise KitError(Code.ACCESS_DENIED, "This user may not use the port.", remedy=remedy, port=port) from error
        raise KitError(Code.USAGE_INVALID, "This host has no such address.", option="--host") from error
    # asyncio turns Nagle's delay off only on a socket that names its protocol, and `create_server` leaves that at 0.
    return socket.socket(family, kind, protocol, bound.detach())


class _Server(uvicorn.Server):
    """After a signal it goes on listening, and answers 503, until the requests in progress have their answers."""

    def __init__(self, config: uvicorn.Config, access: AccessControl, on_ready: Callable[[], None]) -> None:
        super().__init__(config)
        self._access, self._on_ready = access, on_ready
        self._deadline = 0.0

    async def main_loop(self) -> None:
        self._on_ready()
        await super().main_loop()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._deadline = 0.0 if self._access.closing else time.monotonic() + _GRACE_SECONDS
        self._access.closing = True

    async def on_tick(self, counter: int) -> bool:
        await super().on_tick(counter)
        self._access.stopped = self._access.closing and (
            not self._access.in_progress or time.monotonic() > self._deadline
        )
        return self._access.stopped


def listen(
    app: ASGIApp, access: AccessControl, bound: socket.socket, tls: Tls | None, on_ready: Callable[[], None]
) -> None:
    logging.disable()  # Libraries' lines would hold addresses, times and input.
    config = uvicorn.Config(
        app,
        http="h11",
        loop="asyncio",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        backlog=_BACKLOG,
        timeout_graceful_shutdown=2,
        ssl_certfile=tls.certificate if tls else None,
        ssl_keyfile=tls.key if tls else None,
    )
    _Server(config, access, on_ready).run([bound])
