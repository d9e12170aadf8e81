"""Loads a plugin by its entry point, and checks settings in words that a person can act on."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from lakegraph.model.errors import BadConfig
from lakegraph.model.settings import anywhere

Kind = TypeVar("Kind")
Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Registry(Generic[Kind]):
    group: str

    @cached_property
    def _installed(self) -> EntryPoints:
        """The entry points. They are read once, since that opens a file of every package."""
        return entry_points(group=self.group)

    def names(self) -> list[str]:
        return sorted(self._installed.names)

    def load(self, name: object) -> Kind:
        if not isinstance(name, str) or name not in self.names():
            problem = "is missing" if name is None else f"{name!r} is unknown"
            raise BadConfig(f"The kind {problem}. Installed kinds: {', '.join(self.names())}.")
        try:
            kind: Kind = self._installed[name].load()
        except (ImportError, AttributeError) as error:
            message = f"The kind {name!r} is installed, and does not load: {error}"
            raise BadConfig(message) from error
        return kind


def validate_section(
    kinds: Registry[Any],
    values: Mapping[str, Any],
    folder: Path,
    *at: str,
    may_read: Callable[[Path], bool] = anywhere,
) -> Any:
    """Validate a config section against the settings of the plugin that its `kind` names."""
    try:
        kind = kinds.load(values.get("kind"))
    except BadConfig as error:
        raise BadConfig(f"{'.'.join(at)}: {error}" if at else error.message) from None
    return validate_settings(kind.settings, values, folder, *at, may_read=may_read)


def validate_settings(
    model: type[Model],
    values: Mapping[str, Any],
    folder: Path,
    *at: str,
    may_read: Callable[[Path], bool] = anywhere,
) -> Model:
    """Validate settings. Raises `BadConfig`, naming each wrong key under the path `at`."""
    try:
        return model.model_validate(values, context={"folder": folder, "may_read": may_read})
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, (*at, *each['loc'])))}: ".removeprefix(": ")
            + _explain(model, each)
            for each in error.errors()
        ]
        raise BadConfig("\n".join(problems), error.errors()[0]["loc"]) from None


def _explain(model: type[BaseModel], error: Mapping[str, Any]) -> str:
    if error["type"] == "extra_forbidden":
        *outer, key = error["loc"]
        keys = _keys_at(model, outer)
        (nearest,) = difflib.get_close_matches(key, keys, n=1, cutoff=0)
        allowed = ", ".join(sorted(keys))
        return f"there is no such key. The nearest is `{nearest}`. The keys are: {allowed}."
    message = "this key is required" if error["type"] == "missing" else error["msg"]
    return f"{message.removeprefix('Value error, ').rstrip('.')}."


def _keys_at(model: type[BaseModel], location: Sequence[str | int]) -> list[str]:
    for key in location:
        # Any other is a position in a list, or a name in a table of sections.
        if key in model.model_fields:
            assert isinstance(key, str)
            annotation = model.model_fields[key].annotation
            inner = (annotation, *get_args(annotation))
            model = next(
                each for each in inner if isinstance(each, type) and issubclass(each, BaseModel)
            )
    return [field.alias or name for name, field in model.model_fields.items()]
