"""What a user has said of a model's topics: their names, which to hide and which to merge.

It changes what views and exports show. The counts, and the arrays of φ and θ, keep every topic.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from dtopics.errors import InputError, notice
from dtopics.readers.names import Entry


@dataclass(frozen=True)
class Names:
    """An entry for each topic."""

    entries: tuple[Entry, ...]

    @classmethod
    def of(cls, n_topics: int, said: Iterable[dict[str, Any]] = ()) -> "Names":
        """From what `to_json` gave."""
        given = {each["topic"]: Entry(**each) for each in said}
        return cls(tuple(given.get(topic, Entry(topic)) for topic in range(n_topics)))

    def check(self) -> None:
        into = [entry.merge_into for entry in self.entries]
        if circle := [topic for topic in self._ends.tolist() if into[topic] is not None]:
            raise InputError(
                f"Topic {circle[0]} is merged into {into[circle[0]]}, and from there back into "
                "itself. Leave merge_into empty for the topic to keep."
            )
        for topic in np.flatnonzero(self.owners < 0).tolist():
            if into[topic] is not None:
                raise InputError(
                    f"Topic {topic} is merged into topic {self._ends[topic]}, which is hidden. "
                    "Hide both, or neither."
                )
        if not self.shown:
            raise InputError("Every topic would be hidden. Leave at least one.")

    def tell_what_is_undone(self, earlier: "Names") -> None:
        undone = [
            f"{was.topic} ({field} {value!r})"
            for was, now in zip(earlier.entries, self.entries, strict=True)
            for field, value, new, unset in zip(Entry._fields, was, now, Entry(-1), strict=True)
            if value is not unset and new is unset
        ]
        if undone:
            notice(f"This undoes what was said of topics {', '.join(undone)}.")

    def starting(self, names: Sequence[str], before: Sequence[str]) -> "Names":
        """With the first topics called as their keywords are, where that differs from `before`."""
        entries, replaced = list(self.entries), []
        for topic, name in enumerate(names):
            if list(before[topic : topic + 1]) != [name]:
                replaced += [str(topic)] * (
                    entries[topic] not in (Entry(topic), Entry(topic, name))
                )
                entries[topic] = Entry(topic, name)
        if replaced:
            notice(
                f"Topics {', '.join(replaced)} have new keywords, and lose what was said of them."
            )
        return Names(tuple(entries))

    def after_update(self, earlier: "Names", is_same: np.ndarray) -> "Names":
        """Without what was inherited for topics whose subject is no longer the same."""
        entries, dropped = list(self.entries), []
        for topic, entry in enumerate(self.entries):
            if entry == earlier.entries[topic] != Entry(topic):
                if not is_same[topic]:
                    entries[topic] = Entry(topic)
                    said = repr(entry.name) if entry.name else "hidden" if entry.hide else "merged"
                    dropped.append(f"{topic} ({said})")
                elif entry.merge_into is not None and not is_same[entry.merge_into]:
                    entries[topic] = entry._replace(merge_into=None)
                    dropped.append(f"{topic} (merged into {entry.merge_into})")
        if dropped:
            notice(
                f"Some topics have changed their subject, so this no longer holds: topic "
                f"{', '.join(dropped)}. Read them, and name them again."
            )
        return Names(tuple(entries))

    def to_json(self) -> list[dict[str, Any]]:
        return [entry._asdict() for entry in self.entries if entry != Entry(entry.topic)]

    def __bool__(self) -> bool:
        return self._says_something

    @cached_property
    def owners(self) -> np.ndarray:
        """The topic that each one is shown as: itself or the end of its merges, or -1 if hidden."""
        is_hidden = np.array([entry.hide for entry in self.entries])
        return np.where(is_hidden[self._ends], -1, self._ends)

    @cached_property
    def shown(self) -> list[int]:
        """The numbers of the topics that views list."""
        return np.unique(self.owners[self.owners >= 0]).tolist()

    def checked(self, topics: Iterable[int], setting: str) -> list[int]:
        """The topics that a user asks for, which must all be shown."""
        for topic in topics:
            if not 0 <= topic < len(self.entries):
                why = f"and the topics are numbered from 0 to {len(self.entries) - 1}"
            elif topic not in self.shown:
                owner = self.owners[topic]
                why = f"which is merged into {owner}" if owner in self.shown else "which is hidden"
            else:
                continue
            raise InputError(f"`{setting}` has {topic!r}, {why}.")
        return list(topics)

    def members(self, topic: int) -> list[int]:
        """The topics that a shown one stands for, itself among them."""
        return np.flatnonzero(self.owners == topic).tolist()

    def name(self, topic: int) -> str | None:
        return self.entries[topic].name

    def heading(self, topic: int) -> str:
        """For a column of a table."""
        return f"topic_{topic}" + (f": {name}" if (name := self.name(topic)) else "")

    def fold(self, table: Any) -> Any:
        """A dense or sparse table with a column per topic, as one with a column per shown topic."""
        if len(self.shown) == len(self.entries):
            return table
        kept = np.flatnonzero(self.owners >= 0)
        cells = kept, np.searchsorted(self.shown, self.owners[kept])
        size = len(self.entries), len(self.shown)
        return table @ csr_array((np.ones(len(kept), table.dtype), cells), size)

    @cached_property
    def _says_something(self) -> bool:
        return bool(self.to_json())

    @cached_property
    def _ends(self) -> np.ndarray:
        ends = np.array([e.topic if e.merge_into is None else e.merge_into for e in self.entries])
        for _ in range(len(ends).bit_length()):
            ends = ends[ends]
        return ends
