"""An encoder: a sentence-transformers model, or any function from a list of texts to vectors."""

import importlib.util
import os
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatch
from typing import Any

import numpy as np
import pyarrow as pa

from dtopics.errors import InputError, notice
from dtopics.settings import MAX_DIM
from dtopics.text.markup import strip_markup
from dtopics.text.passages import passages

#: What `auto` stands for. docs/methods/encoder.md compares it with others.
DEFAULT = "ibm-granite/granite-embedding-107m-multilingual"
INSTALL = 'In a copy of dtopics, run: pip install ".[encoder]"'

#: A model's name or folder, a loaded model, or a function.
Given = str | os.PathLike[str] | Callable[[list[str]], Any]

# Of the files that hold a model's weights, the first that it has is downloaded.
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_SMALL_FILES = ("*.json", "*.model", "*.txt")
# A batch has texts of about one length, and this many pieces with their padding.
_BATCH_PIECES = {"cpu": 1024, "gpu": 16_384}
# One call at a time, on all the worker's cores: tokenisers cannot be shared between threads.
_ONE_CALL = threading.Lock()


@dataclass
class Encoder:
    """Each worker has one copy, which loads its model at the first call."""

    name: str | None  #: for the record, so never a path. A function has none
    source: str | Callable[[list[str]], Any]
    _model: Any = field(default=None, repr=False)

    @classmethod
    def of(cls, given: Given) -> "Encoder":
        """Check what can be checked before the long work, and say what will be downloaded."""
        if not isinstance(given, str | os.PathLike):
            if callable(function := getattr(given, "encode", given)):
                return cls(None, function)
            raise InputError(
                f"`encoder` takes auto, a model's name or folder, or a function, not a "
                f"{type(given).__name__}. Vectors go in a column, for `embedding_column`."
            )
        if importlib.util.find_spec("sentence_transformers") is None:
            raise InputError(f"`encoder` needs the library sentence-transformers. {INSTALL}")
        name = os.fspath(given)
        if name.lower() != "auto" and os.path.isdir(name):
            return cls(os.path.basename(os.path.abspath(name)), os.path.abspath(name))
        if not isinstance(given, str) or not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
            raise InputError(f"`encoder` {name} is no folder, and no name of a model. Check it.")
        name = DEFAULT if name.lower() == "auto" else name
        name = name if "/" in name else f"sentence-transformers/{name}"
        _tell_download(name)
        return cls(name, name)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": None}

    def encode(self, texts: pa.Array, threads: int) -> np.ndarray:
        """For each text, the mean direction of its passages, or zeros if it has none."""
        cut = [passages(text or "") for text in strip_markup(texts).to_pylist()]
        if not (every := [passage for own in cut for passage in own]):
            return np.zeros((len(cut), 0))
        with _ONE_CALL:
            is_model = isinstance(self.source, str)
            found = self._run_model(every, threads) if is_model else self.source(every)  # type: ignore[operator]
        vectors = _checked(found, len(every))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
        means = np.zeros((len(cut), vectors.shape[1]))
        np.add.at(means, np.arange(len(cut)).repeat(list(map(len, cut))), vectors)
        return means

    def _run_model(self, texts: Sequence[str], threads: int) -> Any:
        self._model = self._model or _load(str(self.source))
        room = _BATCH_PIECES["cpu" if self._model.device.type == "cpu" else "gpu"]
        lengths = _count_pieces(self._model, texts)
        order, found, done = np.argsort(-lengths, kind="stable"), [], 0
        with _torch_threads(threads):
            while done < len(order):
                batch = [texts[i] for i in order[done:][: max(room // lengths[order[done]], 1)]]
                found.append(
                    self._model.encode(batch, batch_size=len(batch), show_progress_bar=False)
                )
                done += len(batch)
        return np.concatenate(found)[np.argsort(order)]


def _count_pieces(model: Any, texts: Sequence[str]) -> np.ndarray:
    if not callable(tokenizer := getattr(model, "tokenizer", None)):  # a model of static vectors
        return np.ones(len(texts), int)
    pieces = tokenizer(list(texts), truncation=True, max_length=model.max_seq_length)["input_ids"]
    return np.array(list(map(len, pieces))).clip(1)


def _tell_download(name: str) -> None:
    import huggingface_hub as hub

    marks = (kind.replace("*", "") + index for kind in _WEIGHTS for index in ("", ".index.json"))
    if any(isinstance(hub.try_to_load_from_cache(name, file), str) for file in marks):
        return
    try:
        files = hub.list_repo_files(name)
        weights = next((kind for kind in _WEIGHTS if any(fnmatch(f, kind) for f in files)), "")
        patterns = (weights, f"[0-9]_*/{weights}", *_SMALL_FILES)
        wanted = [f for f in files if any(fnmatch(f, each) for each in patterns)]
        size = sum(hub.get_hf_file_metadata(hub.hf_hub_url(name, f)).size or 0 for f in wanted)
    except Exception as error:  # the errors of HTTP have no common base
        raise InputError(
            f"Cannot get the encoder {name} from Hugging Face ({type(error).__name__}). Check the "
            "name and the connection, or give `encoder` auto or a folder that holds a model."
        ) from error
    notice(f"Downloading the encoder {name} from Hugging Face, once: {size / 1e6:,.0f} MB.")


def _load(source: str) -> Any:
    """On a GPU if there is one, and in half precision where the processor is made for that."""
    try:
        import torch
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError as error:
        raise InputError(f"Every worker needs sentence-transformers. {INSTALL}") from error
    disable_progress_bar()
    try:
        model = SentenceTransformer(source, model_kwargs={"dtype": torch.float32})
    except (OSError, ValueError) as error:
        why = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"Cannot load the encoder {source}: {why}") from error
    cpu: Any = getattr(torch.cpu, "get_capabilities", dict)()  # only recent versions tell
    if model.device.type == "cuda":
        has_half = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_half = model.device.type == "cpu" and (cpu.get("avx512_bf16") or cpu.get("amx_bf16"))
    return model.to(torch.bfloat16) if has_half else model


@contextmanager
def _torch_threads(threads: int) -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _checked(found: Any, n_texts: int) -> np.ndarray:
    wanted = f"`encoder` must give a vector of 2 to {MAX_DIM:,} finite numbers for each text"
    try:
        vectors = np.array(found, np.float64)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{wanted}, and it gave {found!r:.60}.") from None
    if vectors.ndim != 2 or len(vectors) != n_texts or not 2 <= vectors.shape[1] <= MAX_DIM:
        raise InputError(f"{wanted}. For {n_texts} texts it gave the shape {vectors.shape}.")
    if not np.isfinite(vectors).all():
        raise InputError(f"{wanted}, and it gave NaN or infinity.")
    return vectors
