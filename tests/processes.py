"""Python code in a process of its own, forked from one that has done the slow imports."""

import multiprocessing
import os
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from subprocess import CompletedProcess

import dask
from distributed import Client

from dtopics.cluster.local import in_process_cluster

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.preload"])

#: Code that runs the `dtopics` command.
COMMAND = "from dtopics.cli.main import main; main()"
#: Options that keep a Dask scheduler or worker on loopback.
LOOPBACK = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
#: By default, Dask spends half a minute calling a worker that has been killed.
IMPATIENT = {"distributed.comm.timeouts.connect": "3s"}


class Child:
    def __init__(self, process, arguments, outputs):
        self.pid, self.kill = process.pid, process.kill
        self._process, self._arguments, self._outputs = process, arguments, outputs

    @property
    def stderr(self):
        """What it has written so far."""
        return self._outputs[1].read_text("utf-8", "replace")

    def wait(self, seconds=None):
        self._process.join(seconds)
        assert self._process.exitcode is not None, f"Still running: {self.stderr}"
        texts = (output.read_text("utf-8") for output in self._outputs)
        return CompletedProcess(self._arguments, self._process.exitcode, *texts)


@contextmanager
def started_python(code, *arguments, cwd=None):
    """As `python -c code arguments &`, with the output captured. It ends with the block."""
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [Path(scratch, name) for name in ("out", "err")]
        for output in outputs:
            output.touch()
        start = code, list(map(str, arguments)), cwd or os.getcwd(), dict(os.environ), outputs
        process = _FORKS.Process(target=_run, args=start)
        process.start()
        try:
            yield Child(process, arguments, outputs)
        finally:
            process.kill()
            process.join()


def run_python(code, *arguments, cwd=None):
    """As `python -c code arguments`, with the output captured."""
    with started_python(code, *arguments, cwd=cwd) as child:
        return child.wait()


def started_worker(address, scratch, memory_limit=0):
    """A `dask worker` of one thread."""
    options = ["--no-nanny", "--nthreads=1", f"--memory-limit={memory_limit}", *LOOPBACK]
    code = "from distributed.cli.dask_worker import main; main()"
    return _started_dask(code, address, *options, f"--local-directory={scratch}")


@contextmanager
def process_cluster(workers, scratch):
    """The client of a scheduler in this process, which has this many worker processes."""
    with ExitStack() as stack:
        cluster = stack.enter_context(in_process_cluster(0, ""))
        client = stack.enter_context(Client(cluster, set_as_default=False))
        starts = (started_worker(cluster.scheduler_address, scratch) for _ in range(workers))
        client.processes = list(map(stack.enter_context, starts))
        client.wait_for_workers(workers, timeout=120)
        yield client


def started_scheduler(file):
    """A `dask scheduler`, which writes its address to a file."""
    code = "from distributed.cli.dask_scheduler import main; main()"
    return _started_dask(code, "--port=0", "--scheduler-file", file, *LOOPBACK)


def mailboxes(dask_worker):
    """For `client.run`: how many a worker has."""
    return len(dask_worker.plugins["dtopics"].mailboxes)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


def _started_dask(code, *arguments):
    """With the Dask settings of this process."""
    config = dask.config.serialize(dask.config.config)
    inherit = f"import dask; dask.config.set(dask.config.deserialize({config!r}))"
    return started_python(f"{inherit}\n{code}", *arguments)


def _run(code, arguments, cwd, environment, outputs):
    for stream, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY), stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["-c", *arguments]
    exec(code, {"__name__": "__main__"})
