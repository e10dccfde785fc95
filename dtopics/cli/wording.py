"""The library's messages as the user of one command needs to read them."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any


def spell_settings(message: str, root: Any, arguments: Sequence[str]) -> str:
    """Spell each setting as a flag or config key of the command that `arguments` run.

    A setting that this command lacks is shown with the command that has it.
    """
    commands = dict(_commands(root, ()))
    running = next((name for name in commands if tuple(arguments[: len(name)]) == name), None)

    def spell(found: re.Match[str]) -> str:
        name, value = found.groups()
        key = {"n_topics": "topics"}.get(name, name)
        names = {f"no_{name}"} if value == "False" else {name, key}
        owners = {c: flags[n] for c, flags in commands.items() for n in names if n in flags}
        if running not in owners and key in _config_keys(running):
            shown = {"True": "true", "False": "false"}.get(value, value)
            return f"{key} = {shown} in the config" if value else f"{key} in the config"
        if not owners:
            return found[0]
        owner = running if running and running in owners else next(iter(owners))
        bare = (value or "True").strip("'")
        flag = owners[owner] if bare in ("True", "False") else f"{owners[owner]} {bare}"
        return flag if running in (None, owner) else f"{flag} (of dtopics {' '.join(owner)})"

    return re.sub(r"`(\w+)(?:=([^`\s]+))?`", spell, message)


def _commands(command: Any, name: tuple[str, ...]) -> Iterator[tuple[Any, dict[str, str]]]:
    """Each command's words, and the flag of each of its settings."""
    if hasattr(command, "commands"):
        for word, inner in command.commands.items():
            yield from _commands(inner, (*name, word))
        return
    flags = {p.name: p.opts[0] for p in command.params if p.opts[0].startswith("--")}
    yield name, flags | ({"client": flags["scheduler"]} if "scheduler" in flags else {})


def _config_keys(command: tuple[str, ...] | None) -> Collection[str]:
    if command == ("experiment",):
        from dtopics.experiments.config import KEYS

        return KEYS
    if command == ("wikipedia",):
        from dtopics.wikipedia.config import SAMPLER, TEXT

        return [*TEXT, *SAMPLER, "stopwords"]
    return ()
