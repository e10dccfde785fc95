from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest

SYLLABLES = ["".join(letters) for letters in product("bdfgklmnpr", "aeiou", "kt")]


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """Two made-up languages of 100 words, word for word, with the order shuffled a little."""
    folder = tmp_path_factory.mktemp("toy")
    random = np.random.default_rng(0)
    words = [[prefix + syllable for syllable in SYLLABLES] for prefix in ("x", "zu")]
    follows = random.integers(0, 100, (100, 4))
    lines, links = ([], []), []
    for _ in range(3000):
        sentence = [random.integers(100)]
        while len(sentence) < 8:
            sentence.append(
                random.choice(follows[sentence[-1]])
                if random.random() < 0.7
                else random.integers(100)
            )
        order = np.argsort(np.arange(8) + random.normal(0, 0.8, 8))
        lines[0].append(" ".join(words[0][word] for word in sentence))
        lines[1].append(" ".join(words[1][sentence[i]] for i in order))
        links.append(" ".join(f"{i}-{j}" for j, i in enumerate(order)))
    entries = ["\t".join(entry) for entry in zip(*words, strict=True)]
    files = {"a": lines[0], "b": lines[1], "links": links, "dictionary": entries}
    for name, content in files.items():
        (folder / name).write_text("\n".join(content) + "\n")
    return SimpleNamespace(**{name: folder / name for name in files}, words=words)
