"""A page as one HTML text, with its style, its script and its data inside."""

import base64
import hashlib
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any


def build_page(name: str, data: Any = None, scripts: Sequence[str] = ()) -> str:
    """The page's policy lets only its own script run, and lets it load nothing from outside."""
    style = _asset("base.css") + _asset(f"{name}.css")
    script = "".join(_asset(f"{part}.js") for part in ("base", name, *scripts))
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'"
    )
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return Template(_asset("frame.html")).substitute(
        policy=policy,
        style=style,
        body=_asset(f"{name}.html"),
        # With no "<" in it, no text can end the element that holds it.
        data=text.replace("<", "\\u003c"),
        script=script,
    )


def _asset(name: str) -> str:
    return (files("dtopics.display") / "assets" / name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
