"""Getting a Dask client, and checking that its cluster can do the job."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, KilledWorker, Security

from dtopics import __version__, storage
from dtopics.cluster import internals
from dtopics.cluster.local import local_client, local_cores, quiet
from dtopics.cluster.plugin import Plugin
from dtopics.cluster.tasks import wait_for_workers
from dtopics.cluster.watchdog import watched
from dtopics.errors import ClusterError, InputError, notice

_CONNECT_SECONDS = 10
_CLOSE_SECONDS = 2


@contextmanager
def connect(
    client: Client | None = None, workers: int | None = None, *, processes: bool = False
) -> Iterator[Client]:
    """Yield the caller's client, checked and left open, or else a local cluster for this block.

    That has threads in this process or, for work that holds the GIL, `processes` of one core each.
    """
    internals.recover_from_fork()
    if client is None:
        cores = local_cores(workers)
        processes &= cores > 1
        with local_client(cores, processes) as local, explained("try again"), watched(local):
            local.register_plugin(Plugin())
            yield local
        return
    if not isinstance(client, Client):
        raise InputError(f"client must be a distributed.Client(address), not {client!r:.60}.")
    if workers is not None:
        raise InputError("`workers` sizes the local cluster, so it cannot go with `client`.")
    if internals.is_inherited(client):
        raise ClusterError(
            "`client` was made before this process was forked, and works only in the parent. Make "
            "a new Client in this process, or leave out `client` to use this machine."
        )
    with explained("try again"), watched(client):
        _check_packages(client)
        client.register_plugin(Plugin())
        yield client


@contextmanager
def explained(then: str) -> Iterator[None]:
    """Turn the loss of the scheduler, or of one worker after another, into advice."""
    try:
        yield
    except KilledWorker as error:
        raise ClusterError(
            "Workers keep dying on one task, most often for lack of memory. Use more or larger "
            f"workers, then {then}."
        ) from error
    except (CancelledError, *internals.DISCONNECTED) as error:
        raise ClusterError(
            "The connection to the Dask scheduler was lost, or the work was cancelled. When the "
            f"cluster is back, {then}."
        ) from error


@contextmanager
def remote(address: str | None) -> Iterator[Client | None]:
    """Yield a client of the scheduler at `address`, or None if there is no address."""
    if address is None:
        yield None
        return
    if address.startswith("tls://") and not Security().get_connection_args("client")["ssl_context"]:
        raise ClusterError(
            f"{address} needs certificates. Set DASK_DISTRIBUTED__COMM__TLS__CA_FILE, "
            "and likewise ...__TLS__CLIENT__CERT and ...__TLS__CLIENT__KEY."
        )
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Check the address, or leave "
            "out `client` to use this machine."
        ) from None
    with quiet():
        try:
            internals.quieten_loop(client)
            yield client
        finally:
            # A scheduler that does not answer must not hold up Ctrl-C, or hide an error.
            with suppress(OSError):
                client.close(_CLOSE_SECONDS)


def ask_workers(client: Client, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
    """Each worker's `function(*arguments)`, by address. One that leaves meanwhile is left out."""
    answers = client.run(function, *arguments, on_error="return")
    for address, answer in list(answers.items()):
        if isinstance(answer, Exception):
            if address in client.nthreads():
                raise answer
            del answers[address]
    return answers


def check_readable(client: Client, url: str) -> None:
    """Raise unless every worker sees the file or folder at `url`."""
    if not storage.exists(url):
        raise InputError(f"{url} is missing. Check the path, or restore the folder.")
    _refuse_unshared(ask_workers(client, storage.exists, url), url)


def check_writable(client: Client, url: str) -> None:
    """Raise unless every worker shares the folder at `url` with this process."""
    with storage.probe_file(url) as probe:
        _refuse_unshared(ask_workers(client, storage.exists, probe), url)


def _check_packages(client: Client) -> None:
    # Nested, so that it travels by value and runs where dtopics is missing.
    def installed() -> str | None:
        try:
            return str(__import__("dtopics").__version__)
        except (ImportError, AttributeError):
            return None

    if not client.nthreads():
        notice("The cluster has no workers yet. Waiting for the first one.")
        wait_for_workers(client)
    versions = {f"Worker {name}": found for name, found in ask_workers(client, installed).items()}
    versions["The scheduler"] = client.run_on_scheduler(installed)
    for where, found in versions.items():
        if found != __version__:
            has = "does not have dtopics" if found is None else f"has dtopics {found}"
            raise ClusterError(
                f"{where} {has}, and this process has dtopics {__version__}. "
                "Install the same version on the scheduler and on every worker."
            )


def _refuse_unshared(seen: dict[str, bool], url: str) -> None:
    if workers := [worker for worker, sees in seen.items() if not sees]:
        raise ClusterError(
            f"Worker {workers[0]} cannot see {url}. Use storage that all workers share, such as a "
            "network file system or an s3:// URL."
        )
