"""Readers of all that users give: texts, tables and word lists.

- `files` opens files, `tables` reads CSV, TSV and Parquet, and `frames` takes tables in memory.
  `cells` and `metadata` give their columns types.
- `pairs.map_batches` runs a function on the texts of any source. `sources` chooses the reader, from
  `loaders`, `parallel` or `linguatools`, and `layouts` makes each `batch`. For a table with a row
  per document, `grouping` forms the pairs, with `ids` and `shuffle`.
- `dictionaries`, `wordlists`, `names` and `lambdas` each read one kind of small file.
"""
