"""Telling the user when a local worker process dies, and why."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from distributed import Client

from dtopics.errors import ClusterError, notice

_TAIL_BYTES = 2**14
_TAIL_LINES = 20
_LINE_CHARACTERS = 200


class WorkerProcess(subprocess.Popen[bytes]):
    errors: IO[bytes]  #: the file that its standard error goes to

    def describe_exit(self) -> str:
        """How it ended, and the last that it wrote."""
        code = self.wait()
        how = f"ended with status {code}"
        if code < 0:
            how = f"was ended by signal {-code} ({signal.strsignal(-code)})"
            if -code == signal.SIGKILL:
                how += ", which the system sends when memory runs out"
        self.errors.seek(max(0, self.errors.seek(0, os.SEEK_END) - _TAIL_BYTES))
        lines = filter(str.strip, self.errors.read().decode(errors="replace").splitlines())
        tail = "".join(f"\n    {line[:_LINE_CHARACTERS]}" for line in list(lines)[-_TAIL_LINES:])
        return f"Process {self.pid} {how}." + (tail and f" It last wrote:{tail}")


@contextmanager
def exits_reported(client: Client, workers: list[WorkerProcess]) -> Iterator[None]:
    """Report each worker that exits during this block. After the last, the block raises."""
    ending, counting = threading.Event(), threading.Lock()
    causes: list[str] = []

    def wait_for_exit(worker: WorkerProcess) -> None:
        worker.wait()
        with counting:
            if ending.is_set():
                return
            causes.append(worker.describe_exit())
            if left := len(workers) - len(causes):
                notice(f"A local worker died, and the job goes on with {left}. {causes[-1]}")
            else:
                client.close()  # so that whatever waits for a task raises

    try:
        for worker in workers:
            threading.Thread(
                None, wait_for_exit, "dtopics-worker-exit", (worker,), daemon=True
            ).start()
        yield
    except Exception as error:
        if len(causes) < len(workers):
            raise
        raise ClusterError(
            f"All local workers died. If memory ran out, lower `workers`. {causes[-1]}"
        ) from error
    finally:
        with counting:
            ending.set()
