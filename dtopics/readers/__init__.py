"""Readers of all that users give: texts, tables and word lists.

- `files` opens files, and `kinds` says what those are that cannot be read. `delimited` and
  `workbooks` give `grids` of cells, `objects` reads JSON, and `frames` takes tables in memory.
  `cells` and `metadata` give columns their types.
- `pairs.map_batches` runs a function on the texts of any source. `sources` chooses the reader, from
  `loaders`, `lines`, `folders` (of `documents`) or `linguatools`, and `layouts` makes each `batch`.
  For a row per document, `grouping` forms the pairs, with `languages`, `ids` and `shuffle`.
- `tables` reads a small table whole, for `dictionaries`, `keywords`, `wordlists`, `names` and
  `lambdas`.
"""
