"""The `dtopics` command, and how it ends. It imports little before it can answer Ctrl-C."""

import errno
import sys
import warnings
from typing import Any

from dtopics.cli import interrupt
from dtopics.errors import DtopicsError, DtopicsWarning, say


def main() -> None:
    """Run a command. A user's mistake exits 2 with one message and no traceback."""
    with interrupt.interruptible():
        from dtopics.cli.app import app, with_flags
        from dtopics.cli.output import set_encodings

        set_encodings()
        show_other = warnings.showwarning

        def show(message: Warning | str, category: type[Warning], *rest: Any, **named: Any) -> None:
            if issubclass(category, DtopicsWarning):
                say(f"note: {with_flags(str(message))}")
            else:
                show_other(message, category, *rest, **named)

        warnings.showwarning = show
        try:
            # The readers expand patterns. Typer on Windows would do so in a query or a formula too.
            app(prog_name="dtopics", windows_expand_args=False)
        except Exception as error:
            message = _explain(error)
            if message is None or interrupt.was_pressed():
                raise
            say(f"error: {with_flags(message)}")
            sys.exit(2)


def _explain(error: Exception) -> str | None:
    """What to tell the user, unless this is a bug."""
    # Arrow's MemoryError is also its general error, so it may have been taken for a damaged file.
    link: BaseException | None = error
    while link is not None:
        if _is_lack_of_memory(link):
            detail = f" ({str(link).strip().rstrip('.')})" if str(link) else ""
            return (
                f"Out of memory{detail}. Free some, use fewer cores, a smaller input or a smaller "
                "model, or run on a machine or a cluster with more."
            )
        link = link.__cause__ or link.__context__
    return str(error) if isinstance(error, DtopicsError | OSError) else None


def _is_lack_of_memory(error: BaseException) -> bool:
    # Under a limit on address space, a thread's stack or a library may be what does not fit.
    signs = ("can't start new thread", "Failed to launch worker thread", "failed to map segment")
    return (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        or (not isinstance(error, DtopicsError) and any(sign in str(error) for sign in signs))
    )
