"""Why work on a cluster stands still. The watchdog's notes and the dashboard both ask here."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from distributed import Scheduler

from dtopics.cluster import internals
from dtopics.cluster.plugin import COMPILING

# Workers send a heartbeat every 0.5 s and clients every 5 s, and less often the more there are.
WORKER_SECONDS = 6.0
CLIENT_SECONDS = 12.0

#: What `Client.scheduler_info` says of each worker, by address.
Workers = Mapping[str, Mapping[str, Any]]


class Stall(NamedTuple):
    kind: str
    reason: str
    since: float = 0.0  #: where it is known


NO_WORKERS = Stall("empty", "The cluster has no workers. The work goes on when one joins.")
SILENT_CLIENT = Stall("client", "The process that drives this work does not answer.")
SILENT_SCHEDULER = Stall(
    "scheduler", "The Dask scheduler does not answer. Check its machine and the network."
)


def worker_stalls(workers: Workers, now: float, idle: Container[str] = ()) -> list[Stall]:
    """At most one of each kind. `now` is by the scheduler's clock.

    An `idle` worker holds nothing up, unless no other worker can go on.
    """
    if not workers:
        return [NO_WORKERS]
    silent = _silent(workers, now)
    paused = [address for address, worker in workers.items() if worker["status"] == "paused"]
    if len({*silent, *paused}) < len(workers):
        silent, paused = ([each for each in some if each not in idle] for some in (silent, paused))
    stalls = []
    if silent:
        reason = f"Worker {_first(silent)} does not answer. It is very busy, frozen or cut off."
        stalls.append(Stall("silent", reason, workers[silent[0]]["last_seen"]))
    if paused:
        worker = workers[paused[0]]
        held = internals.format_bytes(worker["metrics"].get("memory", 0))
        reason = (
            f"Dask has paused worker {_first(paused)}, which is short of memory: it holds {held} "
            f"of its {internals.format_bytes(worker['memory_limit'] or 0)}. If none will be freed, "
            "stop and use more or larger workers."
        )
        stalls.append(Stall("paused", reason))
    return stalls


@dataclass(frozen=True)
class Health:
    """A cluster as its scheduler sees it."""

    stall: Stall | None = None  #: of the workers
    compiling: bool = False
    silent_clients: Container[str] = field(default_factory=set)

    @classmethod
    def of(cls, scheduler: Scheduler, now: float) -> "Health":
        workers, clients = scheduler.identity(n_workers=-1)["workers"], scheduler.clients
        idle = {name for name, w in scheduler.workers.items() if not (w.processing or w.has_what)}
        answering = workers.keys() - _silent(workers, now)
        heard = now - CLIENT_SECONDS - len(clients)
        return cls(
            next(iter(worker_stalls(workers, now, idle)), None),
            any(workers[each]["metrics"].get(COMPILING) for each in answering),
            {name for name, client in clients.items() if client.last_seen < heard},
        )

    def stall_of(self, client: str, is_late: bool) -> Stall | None:
        """What holds up a client's work. Work that is on time needs only some worker."""
        if self.stall == NO_WORKERS:
            return NO_WORKERS
        if not is_late:
            return None
        return SILENT_CLIENT if client in self.silent_clients else self.stall


def _silent(workers: Workers, now: float) -> list[str]:
    heard = now - WORKER_SECONDS - len(workers) / 50
    return [address for address, worker in workers.items() if worker["last_seen"] < heard]


def _first(addresses: list[str]) -> str:
    return addresses[0] + (f" (and {len(addresses) - 1} more)" if addresses[1:] else "")
