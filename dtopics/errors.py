"""The errors and warnings that dtopics raises on purpose.

A message names a setting in backticks, as Python spells it: `n_topics`, or `overwrite=True`. The
command line shows it as its flag.
"""

import sys
import warnings
from errno import EDQUOT, ENOSPC


class DtopicsError(Exception):
    """A failure that the user can mend. The message names the cause, the place and the fix."""


class InputError(DtopicsError, ValueError):
    """A file, a setting or an argument cannot be used."""


class ClusterError(DtopicsError, RuntimeError):
    """The Dask cluster cannot do the job."""


class WriteError(DtopicsError, OSError):
    """A file cannot be written. It keeps the system's `errno`."""

    @staticmethod
    def of(name: object, error: OSError) -> "WriteError":
        kind = _WriteDenied if isinstance(error, PermissionError) else WriteError
        advice = "Make room there" if error.errno in (ENOSPC, EDQUOT) else "Mend that"
        why = error.strerror or error
        return kind(error.errno, f"Cannot write {name}: {why}. {advice}, or choose another place.")

    def __str__(self) -> str:
        return str(self.strerror)


class _WriteDenied(WriteError, PermissionError):
    pass


class DtopicsWarning(UserWarning):
    """The job goes on, but the user should know how."""


class LeftOut(DtopicsWarning):
    """Some documents are not in a result."""


def notice(message: str, kind: type[DtopicsWarning] = DtopicsWarning) -> None:
    """Tell the user something that does not stop the job."""
    warnings.warn(message, kind, stacklevel=2)


def say(line: str) -> None:
    """Write a line to standard error whole. Ctrl-C or a thread can cut off `print`'s newline."""
    print(f"{line}\n", end="", file=sys.stderr, flush=True)
