"""Threads that answer questions, and give one up when nobody waits for its answer."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.requests import Request

from kit.api.site import Site
from kit.errors.exception import KitError, Stage, during
from kit.server.auth import AccessControl
from kit.server.writer import without_waiting

T = TypeVar("T")
_THREADS = 4


class Readers:
    def __init__(self, site: Site, access: AccessControl) -> None:
        self._site, self._access = site, access
        self._threads = ThreadPoolExecutor(_THREADS)

    async def ask(self, request: Request, question: Callable[[Site], T]) -> T:
        connected = asyncio.create_task(_until_disconnected(request))
        site = self._site.cancellable(lambda: connected.done() or self._access.stopped)
        site.retries = without_waiting(site.retries)
        try:
            with during(Stage.STORE):
                return await asyncio.wrap_future(self._threads.submit(question, site))
        except KitError:
            if self._access.stopped:
                self._access.require_open()  # Its 503 tells the client to ask again.
            raise
        finally:
            connected.cancel()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


async def _until_disconnected(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
