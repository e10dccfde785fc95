"""How a setting is declared and checked. The settings themselves are in `settings`."""

import difflib
import inspect
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import Field, field, fields
from functools import cache, wraps
from typing import Annotated, Any, Self, TypeVar

from annotated_types import MinLen
from pydantic import AfterValidator, BeforeValidator, TypeAdapter, ValidationError

from dtopics.errors import InputError

T = TypeVar("T")


def listed(value: Any) -> list[Any]:
    """The items of a list, or a lone value as a list of one."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def split(value: Any) -> list[Any]:
    """As `listed`, but text is cut at its commas."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else listed(value)


def _no_flag(value: Any) -> Any:
    return str(value) if isinstance(value, bool) else value  # or true would pass for 1


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


Whole = Annotated[int, BeforeValidator(_no_flag)]
Number = Annotated[float, BeforeValidator(_no_flag)]
Flag = Annotated[bool, BeforeValidator(lambda v: v if isinstance(v, str) else bool(v))]
Text = Annotated[str, MinLen(1), BeforeValidator(_path_as_text)]
Choice = Annotated[T, BeforeValidator(lambda v: v.lower() if isinstance(v, str) else v)]
_Distinct = Annotated[tuple[T, ...], MinLen(1), AfterValidator(lambda v: tuple(dict.fromkeys(v)))]
#: One value or a list. A `Some` may also be written with commas, which a path may hold.
Several = Annotated[_Distinct[T], BeforeValidator(listed)]
Some = Annotated[_Distinct[T], BeforeValidator(split)]


def setting(default: Any, help: str, **facts: Any) -> Any:
    """Declare a setting, as a field of a group.

    Parameters
    ----------
    **facts
        pydantic's limits, such as ``ge`` and ``le``; the reason for the upper one, as ``why``; the
        ``flag`` where it is not the name; a ``metavar``; and in ``unset``, what None stands for.
    """
    return field(default=default, metadata={"description": help, **facts})


def flag(declared: Field[Any]) -> str:
    return declared.metadata.get("flag", "--" + declared.name.replace("_", "-"))


class SettingsGroup:
    """Settings that go together. Each subclass is a frozen dataclass of `setting` fields."""

    @classmethod
    def of(cls, **given: Any) -> Self:
        """The group's own settings among `given`, checked, each in its one form."""
        try:
            return _adapter(cls).validate_python(cls.among(given))
        except ValidationError as failure:
            error, *others = failure.errors()
        if not error["loc"]:  # the group's own check of its settings together
            raise error["ctx"]["error"]
        name, value, limits = error["loc"][0], error["input"], error.get("ctx", {})
        problem = re.sub(r"^\w+ should|^Value error,", "must", error["msg"])
        problem = re.sub(r"(, got |, unable | after validation).*", "", problem)
        # A number that may also be a word, such as auto.
        for other in (each for each in others if each["loc"][0] == name and len(each["loc"]) == 2):
            problem += f" or {word}" if (word := other.get("ctx", {}).get("expected")) else ""
        advice = cls.declared()[str(name)].metadata.get("why", "") if "le" in limits else ""
        if choices := re.findall(r"'(.+?)'", limits.get("expected", "")):
            advice = suggest(value, choices, "")
        raise InputError(f"`{name}` {problem}, not {value!r:.60}. {advice}".rstrip())

    @classmethod
    def declared(cls) -> dict[str, Field[Any]]:
        return {each.name: each for each in fields(cls)}  # type: ignore[arg-type]

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return {name: given[name] for name in cls.declared() if name in given}


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def suggest(given: object, known: Collection[str], otherwise: str | None = None) -> str:
    if close := difflib.get_close_matches(str(given).lower(), known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from {', '.join(known)}." if otherwise is None else otherwise


def documented(*groups: type[SettingsGroup]) -> Callable[[T], T]:
    """End a docstring with the help of the settings among its function's arguments."""

    def extend(function: Any) -> Any:
        declared = {name: each for group in groups for name, each in group.declared().items()}
        lines = ["", "Other Parameters", "----------------"]
        described = (function.__doc__ or "").split("\n")
        for name in filter(declared.get, inspect.signature(function).parameters):
            if name in map(str.strip, described):
                continue
            facts = declared[name].metadata
            unset = f" By default: {facts['unset']}." if "unset" in facts else ""
            lines += [name, f"    {facts['description']}{unset}"]
        function.__doc__ = "\n".join([inspect.cleandoc(function.__doc__ or ""), *lines])
        return function

    return extend


def noting_given(cls: type[T]) -> type[T]:
    """Have a class keep, as `_given`, the names of the arguments that it was made with."""
    initialise, signature = cls.__init__, inspect.signature(cls)

    @wraps(initialise)
    def note(self: Any, *ordered: Any, **named: Any) -> None:
        initialise(self, *ordered, **named)
        self._given = frozenset(signature.bind(*ordered, **named).arguments)

    cls.__init__ = note  # type: ignore[method-assign]
    return cls
