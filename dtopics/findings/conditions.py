"""Conditions on the metadata, such as ``year >= 1990 and party in ('A', 'B')``.

Python's parser reads a condition, and nothing of it is ever run.
"""

import ast
import re
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import InputError, LeftOut, notice
from dtopics.findings import dates
from dtopics.findings.documents import Observed, plain_values
from dtopics.readers import cells
from dtopics.validation import suggest

MOST_CHARACTERS = 10_000
MOST_DEPTH = 50

_COMPARISONS = {
    ast.Eq: "equal",
    ast.NotEq: "not_equal",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
}
# How R, SQL and pandas write the same.
_SPELLINGS = {"&": "and", "&&": "and", "|": "or", "||": "or", "=": "==", "<>": "!=", "!": "not"}
_SPELLINGS |= {"~": "not", "%in%": "in", "AND": "and", "OR": "or", "NOT": "not", "IN": "in"}
_SPELLINGS |= {"true": "True", "TRUE": "True", "false": "False", "FALSE": "False"}
_TOKEN = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|“[^”]*”|‘[^’]*’|`[^`]+`|"""
    r"""\d{4}-\d\d(?:-\d\d)?\b|%in%|[<>!=]=|<>|&&|\|\||"""
    r"[^\W\d][\w.]*|\S"
)
_EXAMPLE = """Write it as in "year >= 1990 and party in ('A', 'B')"."""
_ONLY_COMPARISONS = (
    "`where` takes comparisons of a column with a value, joined by and, or and not. It has no "
    f"functions or arithmetic. {_EXAMPLE}"
)


def matching(condition: str, documents: Observed, langs: Sequence[str]) -> np.ndarray:
    """Which documents meet it. A missing value meets neither a comparison nor its opposite."""
    if len(condition) > MOST_CHARACTERS:
        raise InputError(
            f"`where` has over {MOST_CHARACTERS:,} characters. Give a long list as a column of "
            "`metadata`, and filter on that."
        )
    reader = _Reader(documents, langs)
    try:
        tree = ast.parse(
            _TOKEN.sub(reader.respell, " ".join(condition.splitlines())).strip(), mode="eval"
        )
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(f"`where` cannot be read: {condition!r:.200}. {_EXAMPLE}") from None
    truth = reader.truth(tree.body)
    if truth.null_count:
        notice(f"Left out documents that lack a value for `where`: {truth.null_count:,}.", LeftOut)
    return np.array(truth.fill_null(False))


class _Reader:
    def __init__(self, documents: Observed, langs: Sequence[str]) -> None:
        self._documents, self._langs = documents, langs
        self._names: dict[str, str] = {}

    def respell(self, found: re.Match[str]) -> str:
        """A token as Python's parser takes it. Names change, since a column may be `class`."""
        token = _SPELLINGS.get(found[0], found[0])
        if token in ("and", "or", "not", "in", "True", "False"):
            return f" {token} "
        if token[0] in "“‘":
            return repr(token[1:-1])
        if re.fullmatch(r"\d{4}-[\d-]+", token):
            return repr(token)
        if re.match(r"`.|[^\W\d]", token):
            self._names[name := f"_{len(self._names)}"] = token.strip("`")
            return f" {name} "
        return token

    def truth(self, node: ast.expr, depth: int = 0) -> pa.Array:
        if depth > MOST_DEPTH:
            raise InputError(f"`where` is nested over {MOST_DEPTH} deep. Simplify it.")
        match node:
            case ast.BoolOp(op, values):
                join = pc.and_kleene if isinstance(op, ast.And) else pc.or_kleene
                return reduce(join, (self.truth(each, depth + 1) for each in values))
            case ast.UnaryOp(ast.Not(), inner):
                return pc.invert(self.truth(inner, depth + 1))
            case ast.Compare(left, ops, others):
                steps = zip(ops, pairwise([left, *others]), strict=True)
                return reduce(pc.and_kleene, (self._compare(op, *sides) for op, sides in steps))
            case ast.Name():
                return self._compare(ast.Eq(), node, ast.Constant(True))
        raise InputError(_ONLY_COMPARISONS)

    def _compare(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> pa.Array:
        if isinstance(op, ast.In | ast.NotIn) and isinstance(left, ast.Name):
            items = right.elts if isinstance(right, ast.List | ast.Tuple | ast.Set) else [right]
            found = [self._compare(ast.Eq(), left, item) for item in items]
            among = reduce(pc.or_kleene, found, pa.repeat(False, len(self._documents)))
            return among if isinstance(op, ast.In) else pc.invert(among)
        if type(op) not in _COMPARISONS:
            raise InputError(_ONLY_COMPARISONS)
        is_equality = isinstance(op, ast.Eq | ast.NotEq)
        if isinstance(left, ast.Name) and isinstance(right, ast.Name):
            sides = [self._column(left), self._column(right, may_be_text=True)]
        elif isinstance(left, ast.Name):
            sides = self._in_one_type(left, self._value(right), is_equality)
        elif isinstance(right, ast.Name):
            sides = self._in_one_type(right, self._value(left), is_equality)[::-1]
        else:
            raise InputError(_ONLY_COMPARISONS)
        try:
            return pc.call_function(_COMPARISONS[type(op)], sides)
        except pa.ArrowException:
            raise InputError("`where` compares two columns of different types.") from None

    def _in_one_type(self, node: ast.Name, value: Any, is_equality: bool) -> list[Any]:
        name, column, text = self._names[node.id], self._column(node), str(cells.label(value))
        if dates.look_like_dates(column, self._langs):
            # A year or a month stands for all of its days.
            written = pa.array([text])
            every = dates.shortest_period(written, self._langs)
            day = dates.periods(written, "where", every, self._langs)[0]
            return [dates.periods(column, name, every, self._langs), day]
        if pa.types.is_boolean(column.type) and isinstance(value, bool):
            return [column, pa.scalar(value)]
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            if np.isnan(number := cells.decimal(text)):
                raise InputError(f"`where` compares {name!r}, which holds numbers, with {value!r}.")
            is_whole = re.fullmatch(r"-?\d{1,18}", text) and pa.types.is_integer(column.type)
            return (
                [column, pa.scalar(int(text))]
                if is_whole
                else [column.cast("f8", False), pa.scalar(number)]
            )
        if not is_equality and not isinstance(value, str):
            texts = map(str, column.unique().drop_null().to_pylist())
            example = max(texts, key=lambda each: not re.fullmatch(r"-?[0-9.]+", each), default="")
            raise InputError(
                f"`where` compares {name!r} with a number, and it holds text such as "
                f"{example!r}. Write all of its values as numbers."
            )
        column, wanted = column.cast(pa.string()), plain_values(pa.chunked_array([[text]]))[0]
        if is_equality and not pc.any(pc.equal(column, wanted)).as_py():
            values = column.unique().drop_null().to_pylist()[:1000]
            notice(f"No document has {text!r} as its {name}. {suggest(text, values, '')}".strip())
        if is_equality:
            return [column, wanted]
        order = self._documents.in_order(
            name, pa.concat_arrays([column, pa.array([wanted])]), self._langs
        )
        return [pc.index_in(column, order), pc.index_in(wanted, order)]

    def _column(self, node: ast.Name, may_be_text: bool = False) -> pa.Array:
        try:
            return self._documents.column(name := self._names[node.id])
        except InputError as error:
            quoted = f" If it is a value, put it in quotes: {name!r}." * may_be_text
            raise InputError(f"In `where`: {error}{quoted}") from None

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(str() | int() | float() as value):
                return value
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)):
                return -value
        raise InputError(_ONLY_COMPARISONS)
