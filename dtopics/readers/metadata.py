"""The columns that describe pairs and documents: their types, and whose they are.

In a table with a row per pair, ``outlet`` describes the pair and ``outlet_es`` one document.

In CSV everything is text. A column of it gets another type only if nothing is lost: all its cells,
in every batch and file, must be written in one *notation*. So 1.1 and 1.10 never become one value.
Each batch records the notations that fit it, and `common_types` finds those that fit them all.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from dtopics.errors import notice
from dtopics.readers import cells

# A leading zero or plus marks a code, and more digits than these would not survive as a float.
_WHOLE = r"-?(0|[1-9]\d{0,14})"
# Programs give an exponent its sign. Without one, 1e5 and 2E10 may well be codes.
_SCIENTIFIC = r"-?\d(\.\d+)?[eE][-+]\d{1,3}"

#: Each notation's pattern and type. The first that fits a whole column decides.
_NOTATIONS = {
    "integer": (r"0|-?[1-9]\d{0,14}", pa.int64()),
    # 1.060 may be about one or about a thousand, and 2020.10 may be October.
    "thousands": (r"-?(0|[1-9]\d{0,2}(\.\d{3})?)", pa.string()),
    "months": (r"(19|20)\d\d\.(0[1-9]|1[0-2])", pa.string()),
    "shortest": (rf"{_WHOLE}(\.\d*[1-9])?|{_SCIENTIFIC}", pa.float64()),  # 2 and 2.5
    "python": (rf"{_WHOLE}\.(0|\d*[1-9])|{_SCIENTIFIC}", pa.float64()),  # 2.0 and 2.5
    **{f"fixed{n}": (rf"{_WHOLE}\.\d{{{n}}}", pa.float64()) for n in range(2, 16)},  # 2.00, 2.50
    "true": ("true|false", pa.bool_()),
    "True": ("True|False", pa.bool_()),
    "TRUE": ("TRUE|FALSE", pa.bool_()),
    "mixed": (rf"{_WHOLE}(\.\d+)?|{_SCIENTIFIC}|(?i:true|false)", pa.string()),
}


def with_notations(labels: pa.Table, is_text: bool, langs: Sequence[str] = ()) -> pa.Table:
    """Record in a batch's schema the notations that fit each column.

    `is_text` says that its strings may stand for numbers. Columns such as ``year``, ``year_en`` and
    ``year_es`` are one *family*, since they are compared with each other later.
    """
    suffix, fields = re.compile(f"(?:{'|'.join(re.escape(f'_{x}') for x in langs)})$"), []
    for field, column in zip(labels.schema, labels.columns, strict=True):
        family = suffix.sub("", field.name)
        if family not in ("id", "title") and (fitting := _notations(column, is_text)) is not None:
            field = field.with_metadata({"family": family, "notations": " ".join(fitting)})
        fields.append(field)
    return pa.table(labels.columns, schema=pa.schema(fields))


def common_types(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """The types of a whole source, in which a column that is always empty counts as text."""
    schemas = list(schemas)
    fitting: dict[bytes, set[str]] = {}
    for notes in (field.metadata for schema in schemas for field in schema if field.metadata):
        if b"family" in notes:
            own = set(notes[b"notations"].decode().split())
            fitting[notes[b"family"]] = fitting.get(notes[b"family"], own) & own
    types = {family: _type_of(family.decode(), own) for family, own in fitting.items()}

    def retyped(field: pa.Field) -> pa.Field:
        kind = types.get((field.metadata or {}).get(b"family", b""), field.type)
        return field.with_type(kind) if pa.string() in (kind, field.type) else field

    fields = unified(pa.schema(map(retyped, schema)) for schema in schemas)
    return pa.schema(f.with_type(pa.string()) if pa.types.is_null(f.type) else f for f in fields)


def unified(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Every batch's columns. One whose type differs among batches becomes text."""
    variants: dict[str, dict[pa.DataType, None]] = {}
    for schema in schemas:
        for field in schema:
            variants.setdefault(field.name, {})[field.type] = None
    fields = []
    for name, types in variants.items():
        try:
            each = [pa.schema({name: kind}) for kind in types]
            kind = pa.unify_schemas(each, promote_options="permissive").field(0).type
        except pa.ArrowException:
            kind = pa.string()
        fields.append((name, kind))
    return pa.schema(fields)


def conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Give a batch the columns and types that `common_types` found."""
    return pa.table([_conform(table, field) for field in schema], schema=schema)


def as_text(column: pa.ChunkedArray) -> pa.Array:
    return pa.array([cells.label(value) for value in column.to_pylist()], pa.string())


def document_columns(schema: pa.Schema, langs: Sequence[str], with_ids: bool = False) -> list[str]:
    """The names that have a column for every language, or one for the pair and some of those.

    A row per pair has one id, whatever its other columns are called.
    """
    types = dict(zip(schema.names, schema.types, strict=True))
    stems = (n.removesuffix(f"_{lang}") for n in types for lang in langs if n.endswith(f"_{lang}"))
    names, others = [], ("opening", *(() if with_ids else ("id",)))
    for name in dict.fromkeys(stems):
        own = [types[f"{name}_{lang}"] for lang in langs if f"{name}_{lang}" in types]
        if (set(own) == {types[name]}) if name in types else len(own) == len(langs):
            names.append(name)
    return [name for name in names if name not in others]


def by_document(orders: Mapping[str, list[str]], langs: Sequence[str]) -> dict[str, list[str]]:
    """With the order of ``wave_en`` as that of ``wave`` too."""
    stems = {name.removesuffix(f"_{lang}"): own for name, own in orders.items() for lang in langs}
    return stems | dict(orders)


def of_side(pairs: pa.Table, lang: str, langs: Sequence[str], names: Collection[str]) -> pa.Table:
    """The id, title and metadata of one language's documents, given the `document_columns`."""
    whose = {f"{name}_{each}": (name, each) for name in names for each in langs}
    columns = {name: pairs[name] for name in pairs.column_names if name not in whose}
    # A title that only repeats the pair's id gives way to the document's own.
    columns["title"] = pc.if_else(pc.equal(pairs["title"], pairs["id"]), None, pairs["title"])
    for column in pairs.column_names:
        if (found := whose.get(column)) and found[1] == lang:
            shared = [columns[found[0]]] if found[0] in columns else []
            columns[found[0]] = pc.coalesce(pairs[column], *shared) if shared else pairs[column]
    return pa.table(columns | {"title": pc.coalesce(columns["title"], columns["id"])})


def beside(table: pa.Table, extra: pa.Table, prefix: str = "") -> pa.Table:
    """A table and then more columns, each with ``input_`` before it if its name is taken."""
    for field, column in zip(extra.schema, extra.columns, strict=True):
        name = field.name
        while prefix + name in table.column_names:
            name = f"input_{name}"
        table = table.append_column(field.with_name(prefix + name), column)
    return table


def around(labels: pa.Table, results: pa.Table) -> pa.Table:
    """The id and title, then results about the documents, and then their metadata."""
    own = ["id", "title"]
    return beside(beside(labels.select(own), results), labels.drop_columns(own))


def _notations(column: pa.ChunkedArray, is_text: bool) -> list[str] | None:
    """The notations that fit a column, or None if it is not one whose type may change."""
    if pa.types.is_floating(column.type):
        return ["shortest", "python", "mixed"]
    if pa.types.is_integer(column.type):
        largest = max(abs(end or 0) for end in pc.min_max(column).as_py().values())
        return ["integer", "shortest", "mixed"] if largest <= 2**53 else ["integer"]
    if not is_text or column.type != pa.string():
        return None
    values = _filled(column).drop_null().unique()
    fitting = [
        name
        for name, (pattern, _) in _NOTATIONS.items()
        # The first value rules out most notations at once.
        if all(re.fullmatch(pattern, first) for first in values[:1].to_pylist())
        and not pc.match_substring_regex(values, f"^({pattern})$").false_count
    ]
    return fitting if fitting and _fit_in_floats(values) else []


def _fit_in_floats(values: pa.Array) -> bool:
    """A float holds any 15 digits, but only some longer numbers and exponents."""
    doubtful = values.filter(pc.match_substring_regex(values, r".{17}|\d[eE]"))
    kept = doubtful.cast(pa.float64()).cast(pa.string())
    respelt = pc.not_equal(doubtful, kept)
    before, after = (map(Decimal, own.filter(respelt).to_pylist()) for own in (doubtful, kept))
    return list(before) == list(after)


def _type_of(family: str, fitting: set[str]) -> pa.DataType:
    if len(fitting) == len(_NOTATIONS):  # no cell has a value
        return pa.string()
    if fitting == {"mixed"}:
        notice(
            f"The column {family!r} stays text, since its values are written in several ways, as "
            "1.1 and 1.10 or True and true would be. To give it a type, write them all one way."
        )
    return next((kind for name, (_, kind) in _NOTATIONS.items() if name in fitting), pa.string())


def _filled(column: pa.ChunkedArray) -> pa.Array:
    """Text with null for its blank cells, and for NA and the like."""
    trimmed = pc.utf8_trim_whitespace(column.combine_chunks())
    return cells.without_missing(pc.if_else(pc.equal(trimmed, ""), None, trimmed))


def _conform(table: pa.Table, field: pa.Field) -> pa.Array | pa.ChunkedArray:
    if field.name not in table.column_names:
        return pa.nulls(len(table), field.type)
    column = table[field.name]
    if column.type != field.type == pa.string():
        return as_text(column)
    is_number = pa.types.is_primitive(field.type) or pa.types.is_decimal(field.type)
    if column.type == pa.string() and is_number:
        return _filled(column).cast(field.type)
    return column.cast(field.type, safe=False)
