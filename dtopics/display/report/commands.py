"""The commands that give a model again, with the user's files in capitals."""

import shlex
from typing import Any

from dtopics.model.fitted import FittedModel
from dtopics.settings import Columns, Files, Preparing, Sampling, Training, Vectorising
from dtopics.validation import SettingsGroup, flag

_NOTES = {
    "PAIRS": "PAIRS is the input: its file, or its files or folders in the same order.",
    "ROWS": "The model was trained on a part of the corpus that it does not record. ROWS is that "
    "part's rows.",
    "ENCODER": "ENCODER is the folder of the encoder. If it was a function, pass that in Python.",
    "--encoder": "An encoder's vectors can differ a little between machines, and the model then "
    "does too. For the very same model, train on the stored corpus.",
    "KEYWORDS.csv": "KEYWORDS.csv has the keywords, which dtopics export methods lists.",
    "EARLIER_MODEL": "EARLIER_MODEL is the model that this one started from.",
    "NAMES.csv": "NAMES.csv is what dtopics export topics writes for this model.",
}
_EARLIER = "An earlier release of dtopics trained this model. Only that one gives the very same."
_UNRECORDED = (
    "The model does not record how its input was read, or whether it was a subset. Add any options "
    "that its input needs, such as --format."
)


def commands(model: FittedModel) -> tuple[list[str], list[str]]:
    """The commands, and what a reader must know to run them."""
    origin = model.manifest["origin"]
    subsets = origin["subsets"]
    corpora = [*(f"WHOLE{'_' * step}" for step in range(len(subsets))), "CORPUS"]
    lines = [["prepare", "PAIRS", *_prepare(model, origin), "--out", corpora[0]]]
    for rows, whole, part in zip(subsets, corpora, corpora[1:], strict=False):
        lines.append(["subset", whole, "--rows", rows or "ROWS", "--out", part])
    lines.append(["train", "CORPUS", *_train(model), "--out", "MODEL"])
    lines += [["name", "MODEL", "NAMES.csv"]] * bool(model.names)
    notes = [note for word, note in _NOTES.items() if any(word in line for line in lines)]
    notes += [_UNRECORDED] * (origin["reading"] is None)
    notes += [_EARLIER] * (model.manifest["release"] is None)
    return [shlex.join(["dtopics", *line]) for line in lines], notes


def _prepare(model: FittedModel, origin: dict[str, Any]) -> list[str]:
    text, reading = model.text, origin["reading"] or {}
    words = ["--langs", ",".join(model.langs), *["--no-stem"] * (not text.stem)]
    words += _flags(Files, **Files.among(reading)) + _flags(Columns, **Columns.among(reading))
    words += _flags(
        Preparing, **model.manifest["pruning"], drop_duplicates=origin["drop_duplicates"]
    )
    if isinstance(text.pretokenized, tuple):
        words += _flags(Preparing, pretokenized_langs=",".join(text.pretokenized))
    else:
        words += _flags(Preparing, pretokenized=text.pretokenized)
    if entry := model.manifest["vectors"]:
        encoder = (
            None
            if entry["column"]
            else entry["encoder"]
            if "/" in (entry["encoder"] or "")
            else "ENCODER"
        )
        given = {
            "encoder": encoder,
            "embedding_column": entry["column"],
            "max_encoded": entry["max_encoded"],
        }
        words += _flags(Vectorising, **{name: each for name, each in given.items() if each})
    for lang in origin["stop_lists"]:
        words += ["--stopwords", f"{lang}=STOPWORDS_{lang.upper()}"]
    for lang in origin["extra_stop_lists"]:
        words += ["--extra-stopwords", f"{lang}=EXTRA_STOPWORDS_{lang.upper()}"]
    return words


def _train(model: FittedModel) -> list[str]:
    words, coupling = _flags(Sampling, **vars(model.sampling)), model.coupling
    words += _flags(Training, sweeps=model.manifest["sweeps"], average=model.manifest["average"])
    if model.sampling.uses_lambdas:
        known = {"auto": "auto", "encoder": "encoder", "constant": str(coupling.value)}
        words += ["--lambdas", known.get(coupling.kind, "LAMBDAS")]
    bridge = model.manifest["bridge"]
    if bridge["kind"] != "none" or bridge["lone_share"]:
        names = {"file": "DICTIONARY", "vectors": "VECTORS"}
        words += ["--dictionary", names.get(bridge["kind"], bridge["kind"])]
    words += ["--link-by", column] if (column := model.manifest["link_by"]) else []
    words += ["--keywords", "KEYWORDS.csv"] * bool(model.manifest["keywords"])
    return words + ["--from", "EARLIER_MODEL"] * ("start_from" in model.manifest["run"])


def _flags(group: type[SettingsGroup], **values: Any) -> list[str]:
    words = []
    for name, value in values.items():
        if value is not False:
            words += [flag(group.declared()[name]), *[str(value)] * (value is not True)]
    return words
