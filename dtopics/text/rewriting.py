"""Changing the few strings of an array that need it, at the cost of one scan for the others.

The patterns are Arrow's (RE2), which take linear time and cannot look ahead or behind.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

#: Patterns and their replacements, which apply in order.
Rules: TypeAlias = Sequence[tuple[str, str]]
Change: TypeAlias = Callable[[pa.Array], pa.Array | Sequence[str]]


def where(
    strings: pa.Array, pattern: str, change: Change, otherwise: Change | None = None
) -> pa.Array:
    """The strings, with `change` made to those that hold the pattern."""
    found = pc.match_substring_regex(strings, pattern)
    strings = _changed(strings, found, change)
    return _changed(strings, pc.invert(found), otherwise) if otherwise else strings


def _changed(strings: pa.Array, chosen: pa.Array, change: Change) -> pa.Array:
    if not chosen.true_count:
        return strings
    changed = pa.array(change(strings.filter(chosen)), strings.type)
    return pc.replace_with_mask(strings, chosen, changed)


def replace(strings: pa.Array, rules: Rules) -> pa.Array:
    """Apply every rule to every string."""
    for pattern, replacement in rules:
        strings = pc.replace_substring_regex(strings, pattern, replacement)
    return strings


def any_of(rules: Rules) -> str:
    """A pattern for the strings that some rule changes."""
    return "|".join(f"(?:{pattern})" for pattern, _ in rules)


def rewrite(strings: pa.Array, rules: Rules) -> pa.Array:
    """As `replace`, but quicker where each rule changes few strings."""
    if len(rules) < 2:
        return replace(strings, rules)
    halves = rules[: len(rules) // 2], rules[len(rules) // 2 :]
    return where(
        strings, any_of(rules), lambda found: rewrite(rewrite(found, halves[0]), halves[1])
    )
