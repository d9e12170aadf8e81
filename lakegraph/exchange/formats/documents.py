"""Loads and dumps YAML whose scalars stay text, so that a tag `no` or a version `1.10` survives."""

from collections.abc import Iterator
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from lakegraph.model.text import is_storable
from lakegraph.sources.problems import Malformed
from lakegraph.sources.yaml_text import SafeLoader, load_yaml_documents

_Dumper: Any = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_TAG = "tag:yaml.org,2002:"


class Entry(dict[str, Any]):
    """A YAML mapping, with the line that it starts on. Keys with no value are left out."""

    line: int


class _TextLoader(SafeLoader):  # type: ignore[misc]
    def text(self, node: Any) -> str:
        if not is_storable(text := self.construct_scalar(node)):
            raise Malformed(node.start_mark.line + 1, "It has a character that is not text.")
        return str(text)

    def entry(self, node: Any) -> Entry:
        keys = set()
        for key, _ in node.value:
            if key.value in keys:
                raise Malformed(key.start_mark.line + 1, f"`{key.value[:100]}` is given twice.")
            keys.add(key.value)
        pairs = self.construct_mapping(node, deep=True).items()
        entry = Entry((str(key), value) for key, value in pairs if value is not None)
        entry.line = node.start_mark.line + 1
        return entry


for _kind in ("str", "bool", "int", "float", "timestamp", "binary", "value"):
    _TextLoader.add_constructor(_TAG + _kind, _TextLoader.text)
_TextLoader.add_constructor(_TAG + "map", _TextLoader.entry)


def load_documents(text: str) -> list[Entry]:
    documents = [each for each in load_yaml_documents(text, _TextLoader) if each is not None]
    if not all(isinstance(each, Entry) for each in documents):
        raise Malformed(0, "It must hold keys, such as `entities`, and not a list or a text.")
    return documents


def entries_under(parent: Entry, key: str) -> Iterator[Entry]:
    """Yield the mappings in a list, after raising if it is anything else."""
    items = parent.get(key, [])
    if not isinstance(items, list) or not all(isinstance(it, Entry | None) for it in items):
        raise Malformed(parent.line, f"`{key}` must be a list, whose items have keys.")
    return filter(None, items)


def _as_list(value: Any) -> Any:
    return [each for each in value if each is not None] if isinstance(value, list) else [value]


# A list of texts. People give one text without the brackets.
Texts = Annotated[list[str], BeforeValidator(_as_list)]


class Strict(BaseModel):
    """A mapping in one of our own files, where an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, defer_build=True)


class Lenient(BaseModel):
    """A mapping in another tool's file, where an unknown key is only not carried over."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_values(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value not in ("", [], {})}

    @property
    def unknown_keys(self) -> list[str]:
        """The keys that were not read, apart from those that only say no."""
        extra = self.model_extra or {}
        return [key for key, value in extra.items() if value not in ("false", "-1")]


class _BlockDumper(_Dumper):  # type: ignore[misc]
    def ignore_aliases(self, _: object) -> bool:
        return True

    def text(self, value: str) -> Any:
        return self.represent_scalar(_TAG + "str", str(value), "|" if "\n" in value else None)


_BlockDumper.add_representer(str, _BlockDumper.text)
_BlockDumper.add_multi_representer(str, _BlockDumper.text)


def dump(value: object) -> bytes:
    text: str = yaml.dump(value, Dumper=_BlockDumper, sort_keys=False, allow_unicode=True, width=99)
    return text.encode()


def present(**values: Any) -> dict[str, Any]:
    """Return the values that say something, for a mapping that is to be written."""
    return {key: value for key, value in values.items() if value not in (None, [], {}, ())}
