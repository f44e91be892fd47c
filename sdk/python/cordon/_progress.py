from . import _host


def progress(done: float, total: float | None = None, message: str | None = None) -> None:
    """Tells the caller how far a long call has come. `done` must rise from one report to the next."""
    if _host.connected:
        _host.progress.report(
            float(done),
            None if total is None else float(total),
            None if message is None else _host.valid(str(message)),
        )
