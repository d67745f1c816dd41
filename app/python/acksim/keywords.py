"""Names the keyword that was meant, where a function is given one that it does not have."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def checked(
    *options: type,
) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """`options` are the typed dicts that the function's `**` parameter stands for."""

    def decorate(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        parameters = inspect.signature(function).parameters.values()
        known = [one.name for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
        known += [name for keys in options for name in keys.__annotations__]

        @wraps(function)
        def call(*positional: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
            for name in named:
                if name not in known:
                    raise TypeError(f"{function.__name__}() has no keyword {name!r}; {_advice(name, known)}")
            return function(*positional, **named)

        return call

    return decorate


def _advice(name: str, known: list[str]) -> str:
    if nearest := difflib.get_close_matches(name, known, n=1, cutoff=0.7):
        return f"did you mean {nearest[0]!r}?"
    settings = ". A scenario's own keys go in set={...}" if "set" in known else ""
    return f"it takes {', '.join(known)}{settings}"
