"""The errors and warnings that dtopics raises on purpose.

A message names a setting in backticks, as Python spells it: `n_topics`, or `overwrite=True`. The
command line shows it as its flag.
"""

import sys
import warnings
from collections.abc import Iterable
from errno import EDQUOT, ENOSPC

_OPEN_ON_WINDOWS = (5, 32)  # access denied, and sharing violation


class DtopicsError(Exception):
    """A failure that the user can mend. The message names the cause, the place and the fix.

    Examples
    --------
    >>> try:
    ...     dtopics.load("no-such-model")
    ... except dtopics.DtopicsError as error:
    ...     print(type(error).__name__)
    InputError
    """


class InputError(DtopicsError, ValueError):
    """A file, a setting or an argument cannot be used.

    Examples
    --------
    >>> model.top_words("fr")
    Traceback (most recent call last):
    dtopics.errors.InputError: The model has no 'fr'. Choose from en, es.
    """


class ClusterError(DtopicsError, RuntimeError):
    """The Dask cluster cannot do the job, as when its scheduler or all of its workers have died.

    Examples
    --------
    >>> try:
    ...     fitted = dtopics.TopicModel(n_topics=5).fit(corpus, out="long-run", resume=True)
    ... except dtopics.ClusterError:
    ...     print("Mend the cluster, and run this again to go on from the last checkpoint.")
    """


class WriteError(DtopicsError, OSError):
    """A file cannot be written. It keeps the system's `errno`."""

    @staticmethod
    def of(name: object, error: OSError) -> "WriteError":
        kind = _WriteDenied if isinstance(error, PermissionError) else WriteError
        advice = "Make room there" if error.errno in (ENOSPC, EDQUOT) else "Mend that"
        if getattr(error, "winerror", None) in _OPEN_ON_WINDOWS:
            advice = "Close any program that has it open, check its permissions"
        why = error.strerror or error
        return kind(error.errno, f"Cannot write {name}: {why}. {advice}, or choose another place.")

    def __str__(self) -> str:
        return str(self.strerror)


class _WriteDenied(WriteError, PermissionError):
    pass


class DtopicsWarning(UserWarning):
    """A notice of something that does not stop the job. Commands print it after ``note:``.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=dtopics.DtopicsWarning):
    ...     theta = model.transform(["Zzz."], "en")
    """


class LeftOut(DtopicsWarning):
    """Some documents are not in a result."""


def notice(message: str, kind: type[DtopicsWarning] = DtopicsWarning) -> None:
    """Tell the user something that does not stop the job."""
    warnings.warn(message, kind, stacklevel=2)


def listed(items: Iterable[object], last: str = "and") -> str:
    """For a message: "a, b and c"."""
    *others, final = map(str, items)
    return f"{', '.join(others)} {last} {final}" if others else final


def say(line: str) -> None:
    """Write a line to standard error whole. Ctrl-C or a thread can cut off `print`'s newline."""
    print(f"{line}\n", end="", file=sys.stderr, flush=True)
