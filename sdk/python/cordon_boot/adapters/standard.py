"""Standard modules, but for those of HTTP."""

from typing import Any


def adapt_asyncio(asyncio: Any) -> None:
    def new_event_loop() -> Any:
        from cordon._loop import Loop

        return Loop()

    asyncio.new_event_loop = asyncio.events.new_event_loop = new_event_loop


def adapt_mimetypes(mimetypes: Any) -> None:
    """Its look in /etc would be refused, and it has a table of its own."""
    mimetypes.knownfiles.clear()


def adapt_zoneinfo(zoneinfo: Any) -> None:
    """Zones come from the `tzdata` package."""
    zoneinfo.reset_tzpath(())
