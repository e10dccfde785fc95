"""The columns that describe pairs and documents: their types, and whose they are.

In a table with a row per pair, ``outlet`` describes the pair and ``outlet_es`` one document.
"""

from collections.abc import Collection, Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dtopics.readers import cells
from dtopics.readers.batch import PairBatch

# A leading zero marks a code, and more digits than these would not survive as a number.
_WRITTEN = {
    pa.int64(): r"^(0|-?[1-9]\d{0,14})$",
    pa.float64(): r"^-?(0|[1-9]\d{0,14})(\.\d+([eE][-+]?\d+)?|[eE][-+]\d+)?$",
    pa.bool_(): r"(?i)^(true|false)$",
}
# Whether 1.060 is about one or about a thousand is for the user to say.
_MAYBE_THOUSANDS = r"^-?(0|[1-9]\d{0,2}(\.\d{3})?)$"


def types_of(batch: PairBatch) -> pa.Schema:
    """The types of a batch's labels. In a long CSV file they are what the text could be."""
    if not (batch.origin.long and batch.origin.long.untyped):
        return batch.labels.schema
    id_and_title, rest = list(batch.labels.schema)[:2], batch.labels.column_names[2:]
    return pa.schema([*id_and_title, *((name, _written_type(batch.labels[name])) for name in rest)])


def common_types(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """The types of a whole source, in which a column that is always empty counts as text."""
    fields = unified(schemas)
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
    """A batch's columns in the `common_types`."""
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
    for name, column in zip(extra.column_names, extra.columns, strict=True):
        while prefix + name in table.column_names:
            name = f"input_{name}"
        table = table.append_column(prefix + name, column)
    return table


def around(labels: pa.Table, results: pa.Table) -> pa.Table:
    """The id and title, then results about the documents, and then their metadata."""
    own = ["id", "title"]
    return beside(beside(labels.select(own), results), labels.drop_columns(own))


def _written_type(column: pa.ChunkedArray) -> pa.DataType:
    if pa.types.is_null(column.type) or not len(values := _written(column).drop_null()):
        return pa.null()

    def all_are(form: str) -> bool:
        return bool(pc.all(pc.match_substring_regex(values, form)).as_py())

    kind = next((kind for kind, form in _WRITTEN.items() if all_are(form)), pa.string())
    return pa.string() if kind == pa.float64() and all_are(_MAYBE_THOUSANDS) else kind


def _written(column: pa.ChunkedArray) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(column.combine_chunks())
    return cells.without_missing(pc.if_else(pc.equal(trimmed, ""), None, trimmed))


def _conform(table: pa.Table, field: pa.Field) -> pa.Array | pa.ChunkedArray:
    if field.name not in table.column_names:
        return pa.nulls(len(table), field.type)
    column = table[field.name]
    if column.type != field.type == pa.string():
        return as_text(column)
    if column.type == pa.string() and field.type in _WRITTEN:
        return _written(column).cast(field.type)
    return column.cast(field.type, safe=False)
