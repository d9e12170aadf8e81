"""Checks settings against their model, and says what is wrong in words for a person."""

import difflib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from lakegraph.model.errors import BadConfig
from lakegraph.model.settings import anywhere
from lakegraph.runtime.plugins import Registry

Model = TypeVar("Model", bound=BaseModel)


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
