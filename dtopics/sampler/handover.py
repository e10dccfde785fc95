"""Sharing a run's state out among other groups, between two rounds. No count changes."""

from typing import NamedTuple

from dtopics.kernels.counts import Counts, add, chain, no_counts
from dtopics.sampler.run import Run
from dtopics.sampler.state import Averaged, Changes, Group, Partition
from dtopics.sampler.sums import Team, empty_table, exchange, rows_of


class Portion(NamedTuple):
    """What one group is in charge of."""

    partitions: range
    rows: range  #: its shard

    def meets(self, other: "Portion") -> bool:
        return any(
            max(a.start, b.start) < min(a.stop, b.stop) for a, b in zip(self, other, strict=True)
        )


def part_for(new: Portion, old: Portion, group: Group) -> Group:
    """What an old group has of a new one's share."""
    shape, (documents, averaged, glossed) = group.table.snapshot.shape, group.averaged
    own = slice(
        *(max(end - old.partitions.start, 0) for end in (new.partitions.start, new.partitions.stop))
    )

    def shard(table: Counts) -> Counts:
        return rows_of(table, new.rows, shape)

    # The glosses' sum is not by shard, so it goes with the old group's first partition.
    glossed = glossed if old.partitions.start in new.partitions else no_counts()
    totals_only = group.table.snapshot._replace(topic_word=no_counts(), starts=no_counts().cells)
    table = group.table._replace(snapshot=totals_only, shard=shard(group.table.shard), wanted=[])
    sums = Averaged(documents[own], shard(averaged), glossed)
    return Group(group.states[own], table, group.priors, sums)


def regroup(run: Run, team: Team, partitions: list[Partition], parts: list[Group]) -> Group:
    """A new group, from the parts that the old ones have for it, in their order."""
    totals = parts[0].table.snapshot.totals * (team.rank == 0)
    whole = Changes([chain([part.table.shard for part in parts])], totals)
    table, _ = exchange(team, empty_table(run.shape, team, partitions), whole)
    documents, shards, glossed = zip(*(part.averaged for part in parts), strict=True)
    sums = Averaged([each for own in documents for each in own], chain(shards), add(glossed))
    return Group([state for part in parts for state in part.states], table, parts[0].priors, sums)
