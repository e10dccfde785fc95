"""Getting a Dask client, checking that its cluster can do the job, and waiting for its tasks."""

from dtopics.cluster.clients import (
    ask_workers,
    check_readable,
    check_writable,
    connect,
    explained,
    remote,
)
from dtopics.cluster.local import local_cores
from dtopics.cluster.tasks import (
    FAN_IN,
    OnStage,
    asking_for,
    call,
    count_threads,
    gather,
    groups,
    hold,
    in_order,
    merge_tree,
    no_progress,
    spread,
    start_gathering,
    usable_workers,
    wait_for_workers,
    wait_until_settled,
)
