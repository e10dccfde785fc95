"""Topic models for text in several languages, trained on Dask.

`prepare` turns texts into a corpus, and `TopicModel` trains on it. The public names are those of
``dtopics.__all__``. Each loads on first use, so importing the package is quick.

Many functions share these arguments. `client` is a Dask client, and without one they use `workers`
cores of this machine, or all. `overwrite` lets them replace existing output. `progress` takes the
callback of `stage_progress`. A path may be an fsspec URL.

Examples
--------
All other examples start from these lines, in the folder that ``dtopics demo --out demo`` writes.

>>> from pathlib import Path
>>> import dtopics
>>> import pandas as pd
>>> pairs = pd.read_json("pairs.jsonl", lines=True)
>>> corpus = dtopics.prepare(pairs, ["en", "es"], "corpus", min_count=2, overwrite=True)
>>> model = dtopics.TopicModel(n_topics=5).fit(corpus, out="model", overwrite=True)

Those of word vectors also need these. The sample stands in for translated sentences.

>>> for lang in ("en", "es"):
...     _ = Path(f"text.{lang}").write_text("\\n".join(pairs[lang]), encoding="utf-8")
>>> small = {"dim": 32, "min_count": 2, "sample": 0.01}
>>> _ = dtopics.embed("text.en", "text.es", ["en", "es"], "vectors", workers=1, **small)
"""

import lazy_loader

__version__ = "3.0.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
