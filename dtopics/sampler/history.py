"""A row per sweep, from the notes that the rounds keep."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dtopics.sampler.state import Note


def history_rows(
    n_tokens: Mapping[str, int], notes: Sequence[Note], seconds: float
) -> list[dict[str, Any]]:
    """Rows for a batch of rounds that took `seconds`, shared out by their sampling time."""
    rows = []
    for records, exchanged, summing_seconds in notes:
        # In partition order, so that the sums of floats do not depend on the cluster.
        sweeps = np.unique(records["sweep"]).tolist()
        for sweep in sweeps:
            own, summed = records[records["sweep"] == sweep], sweep == sweeps[-1]
            real = own[own["language"] < len(n_tokens)]  # without the codes
            by_language = np.bincount(real["language"], real["log_likelihood"])
            row = {
                "sweep": sweep,
                "seconds": 0.0,
                "log_likelihood": float(by_language.sum() / sum(n_tokens.values())),
                **{
                    f"log_likelihood_{lang}": float(value / n_tokens[lang])
                    for lang, value in zip(n_tokens, by_language, strict=True)
                },
                "moved": float(real["moved"].sum() / real["segments"].sum()),
                "bytes_exchanged": exchanged if summed else 0,
                "sampling_seconds": float(own["seconds"].sum()),
                "summing_seconds": summing_seconds if summed else 0.0,
            }
            rows.append(row)
    sampling = sum(row["sampling_seconds"] for row in rows)
    for row in rows:
        row["seconds"] = seconds * row["sampling_seconds"] / sampling
    return rows
