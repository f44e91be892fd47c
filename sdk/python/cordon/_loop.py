"""An asyncio event loop that waits on WASI's pollables. The usual one needs sockets and threads."""

import asyncio
from collections.abc import Callable
from typing import Any

from . import _host

# The host holds back any more, and one that is held would block the loop while its body is written.
_REQUESTS_AT_ONCE = 16


class Loop(asyncio.BaseEventLoop):
    def __init__(self) -> None:
        super().__init__()
        self.requests = asyncio.Semaphore(_REQUESTS_AT_ONCE)
        self._waiting: dict[asyncio.Future[None], Any] = {}
        self._selector = self

    async def until_ready(self, pollable: Any) -> None:
        future = self.create_future()
        self._waiting[future] = pollable
        try:
            await future
        finally:
            del self._waiting[future]

    def select(self, timeout: float | None) -> list[asyncio.Future[None]]:
        futures, pollables = list(self._waiting), list(self._waiting.values())
        if timeout is None and not futures:
            raise RuntimeError("every task is waiting for another, so none can finish")
        if timeout is None:
            ready = _host.poll.poll(pollables)
        elif timeout == 0 and not futures:
            ready = []
        else:
            with _host.monotonic_clock.subscribe_duration(int(timeout * 1e9)) as timer:
                ready = _host.poll.poll([*pollables, timer])
        return [futures[index] for index in ready if index < len(futures)]

    def run_in_executor(self, executor: Any, func: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:  # type: ignore[override]
        """With no threads, the function runs at once."""
        future = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future

    def _process_events(self, ready: list[asyncio.Future[None]]) -> None:
        for future in ready:
            if not future.done():
                future.set_result(None)

    def _write_to_self(self) -> None:
        """No other thread could need to wake the loop."""


def running_loop() -> Loop:
    loop = asyncio.get_running_loop()
    if not isinstance(loop, Loop):
        raise _host.CordonError("HTTP requests work only during a call in Cordon, on asyncio's own loop")
    return loop
