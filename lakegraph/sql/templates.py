"""Fills the templates in a script, such as `${x}` and `{{ x }}`, without running any code.

A template with no value becomes a placeholder, which is a valid name in every dialect, so that the
rest of its statement can still be parsed. Every line keeps its number.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

from lakegraph.model.errors import BadInput

MAX_SCRIPT_CHARACTERS = 20_000_000
# A value can hold earlier ones, and so double in length with each line.
_MAX_VALUE_CHARACTERS = 100_000

_FOREIGN_MARKS = re.compile(r"[{}]|<.+>|\$\(|%\w|^[$&:]")
_PLACEHOLDER = re.compile(r"__unknown_(\w*?)_0__", re.IGNORECASE)
_LINE_END = re.compile(r"\r\n?")
_HIVE = ("hive", "spark", "databricks")
_SCOPE = re.compile(r"^(?:(?:hivevar|hiveconf|env|system|var):|params\.|var\.value\.|\.)", re.I)
_TEXT = r"""(?:'[^'\n]*'|"[^"\n]*")"""
_JINJA_NAME = re.compile(
    rf"""(?:(?:env_)?var\(\s*['"](?P<called>[\w.-]+)['"]\s*(?:,\s*(?P<fallback>{_TEXT})\s*)?\)"""
    rf"""|params\[['"](?P<key>\w+)['"]\]|(?P<text>{_TEXT})|(?P<name>[\w.]+))"""
    rf"(?:\s*\|\s*default\(\s*(?P<default>{_TEXT})\s*\))?(?:\s*\|\s*(?P<case>lower|upper))?"
    r"(?:\s*\|\s*(?:safe|sqlsafe|string|trim|int))*"
)
_JINJA_COMPARISON = re.compile(rf"(?P<negated>not\s+)?(.+?)(?:\s*([=!])=\s*({_TEXT}))?")
_SECTION_ENDS = ("end", "endif", "endfor", "endmacro", "endset", "endcall")
_COMMENT = re.compile(r"--(?! COMMAND -)[^\n]*|/\*(?:(?!/\*).)*?\*/", re.DOTALL)
_FALSE = ("", "0", "false", "none")

# Patterns, by the dialects that have them. None is every dialect.
_Forms: TypeAlias = Mapping[tuple[str, ...] | None, str]
# Each has the variable's name and its value as its two groups.
_DEFINITIONS: _Forms = {
    _HIVE: r"SET[ \t]+(?!VAR\b)([\w:.-]+)[ \t]*=[ \t]*([^;\n]*\([ \t]*\n[^;]*|[^;\n]*)",
    ("databricks",): rf"CREATE\s+WIDGET\s+\w+\s+(\w+)\s+DEFAULT\s+({_TEXT})",
    ("tsql", "fabric"): r":SETVAR[ \t]+(\w+)[ \t]+([^\n]*)",
    ("oracle",): r"DEF(?:INE)?[ \t]+(\w+)[ \t]*=[ \t]*([^;\n]*)",
    ("postgres", "redshift"): r"\\SET[ \t]+(\w+)[ \t]+([^\n]*)",
    ("snowflake",): r"!DEFINE[ \t]+(\w+)[ \t]*=[ \t]*([^;\n]*)",
}
# Each has the variable's name as its last group that matches. Without a value it is a placeholder.
_TEMPLATES: _Forms = {
    None: r"\$\{([\w:.-]+?)(?::-[^{}\n]*)?\}|\$\((\w+)\)|(?<![\\'$])\{([a-z_][\w.]*)\}"
    r"|%%(\w+)%%|%\((\w+)\)s",
    ("postgres", "redshift"): r"""(?<![:\w'"]):(?:'(\w+)'|"(\w+)")""",
    (*_HIVE, "teradata", "trino", "presto", "athena", "bigquery"): r"(?<![\w$'\"])\$([a-z_]\w*)",
    ("oracle", "snowflake"): r"(?<![a-z0-9])&&?(?:\{(\w+)\}|(\w+)\.?)",
    ("bigquery", "postgres", "redshift", *_HIVE): r"(?<![\w@'\"])@(\w+)(?=\.)",
    ("snowflake",): r"<%[ \t]*([\w.]+)[ \t]*%>",
}
# These are also plain SQL, so they are left alone unless they have a value.
_IF_KNOWN: _Forms = {
    None: r"(?<![\w@])@(\w+)(?=\.)|(?<=\.)@(\w+)",
    ("oracle", "snowflake"): r"&&?(\w+)\.?",
    ("postgres", "redshift", "databricks"): r"(?<![:\w]):(\w+)",
}
_JINJA = (
    r"(?P<comment>\{#(?:(?!\{#).)*?#\})"
    # Go's templates have their tags in double braces.
    r"|\{(?:%|\{(?=-?\s*(?:if|else|end|range)\b))-?(?P<tag>[^{}]*?)-?[%}]\}"
    r"|\{\{-?(?P<output>[^{}]*?)-?\}\}"
)


class Rendered(NamedTuple):
    """A script with its templates filled."""

    text: str
    # The line and the text of each Jinja branch that was left out though it may be the one to run.
    doubtful: list[tuple[int, str]]


def placeholder(name: str = "") -> str:
    return f"__unknown_{re.sub(r'[^0-9A-Za-z]+', '_', name)[:60]}_0__"


def is_foreign_template(name: str) -> bool:
    """Tell whether a name in a script is in a template syntax that is not filled, as `<db>` is."""
    return _FOREIGN_MARKS.search(name) is not None


def has_placeholder(text: str) -> bool:
    return "_0__" in text and _PLACEHOLDER.search(text) is not None


def placeholder_names(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, _PLACEHOLDER.findall(text))))


def with_templates(text: str) -> str:
    """Write each placeholder as a template again."""
    return _PLACEHOLDER.sub(lambda found: f"${{{found[1]}}}", text)


def render(text: str, dialect: str | None, variables: Mapping[str, str]) -> Rendered:
    """Fill a script's templates. A value that the script sets takes the place of a given one.

    Raises `BadInput` if the script is too long, before or after.
    """
    pieces, length = [], 0
    _require_within_limit(len(text))
    renderer = _Renderer(_LINE_END.sub("\n", text), dialect, variables)
    for piece in renderer.pieces():
        _require_within_limit(length := length + len(piece))
        pieces.append(piece)
    return Rendered("".join(pieces), renderer.doubtful)


def _require_within_limit(length: int) -> None:
    if length > MAX_SCRIPT_CHARACTERS:
        raise BadInput(f"A script may have at most {MAX_SCRIPT_CHARACTERS:,} characters.")


@cache
def _pattern(dialect: str | None) -> re.Pattern[str]:
    def for_dialect(forms: _Forms) -> str:
        fitting = (form for dialects, form in forms.items() if not dialects or dialect in dialects)
        return "|".join(fitting) or "(?!)"

    return re.compile(
        rf"^[ \t]*(?P<definition>{for_dialect(_DEFINITIONS)})|(?=[{{$&@:<%])(?:{_JINJA}"
        rf"|(?P<template>{for_dialect(_TEMPLATES)})|(?P<if_known>{for_dialect(_IF_KNOWN)}))",
        re.IGNORECASE | re.MULTILINE | re.DOTALL,
    )


@dataclass
class _Section:
    """An open Jinja `if`, `for` or `macro`."""

    is_kept: bool
    # Whether a branch was kept, and whether that one is known to be the right one.
    was_taken: bool = False
    is_certain: bool = False
    # Where the present branch starts, if it is left out for want of a value.
    doubtful_from: tuple[int, int] | None = None


class _Renderer:
    def __init__(self, text: str, dialect: str | None, variables: Mapping[str, str]) -> None:
        self._text, self._dialect = text, dialect
        self._values = {_key(name): value for name, value in variables.items()}
        self._sections: list[_Section] = []
        self._left_out = 0
        self._line = 1
        self._last_kept = ";"
        self.doubtful: list[tuple[int, str]] = []

    def pieces(self) -> Iterator[str]:
        position = 0
        for found in _pattern(self._dialect).finditer(self._text):
            yield self._kept(self._text[position : found.start()])
            if found["tag"] is not None:
                self._follow_tag(found)
            filled = "" if self._left_out else self._filled(found).replace("\n", " ")
            self._last_kept = filled or self._last_kept
            self._line += (line_feeds := found[0].count("\n"))
            yield filled + "\n" * line_feeds
            position = found.end()
        yield self._kept(self._text[position:])

    def _kept(self, text: str) -> str:
        self._line += (line_feeds := text.count("\n"))
        if self._left_out:
            return "\n" * line_feeds
        self._last_kept = _COMMENT.sub("", text).rstrip() or self._last_kept
        return text

    def _filled(self, found: re.Match[str]) -> str:
        *_, before_last, last = filter(None, (found[0], found[0], *found.groups()))
        if (
            found["definition"]
            and found["definition"][:3].upper() == "SET"
            and not self._is_between_statements()
        ):
            # This is the SET of an UPDATE.
            return "SET" + _pattern(self._dialect).sub(self._filled, found["definition"][3:])
        if found["definition"]:
            self._define(before_last, last, is_default=found[0].split()[0].upper() == "CREATE")
            # The line may have no semicolon, and must not run into the next statement.
            return "" if found[0].split()[0].upper() != "CREATE" else found[0]
        if found["output"] is not None:
            return self._jinja_output(found)
        if not (found["template"] or found["if_known"]):
            return placeholder() if (found["tag"] or "").split()[:1] == ["include"] else ""
        value = self._values.get(_key(last))
        if value is None and found["if_known"]:
            return found[0]
        value = placeholder(_key(last)) if value is None else value
        is_parameter = found[0][0] == ":" and self._dialect == "databricks"
        if found[0].startswith(":'") or is_parameter:
            return "'" + value.replace("'", "\\'" if is_parameter else "''") + "'"
        return f'"{value}"' if found[0].startswith(':"') else value

    def _is_between_statements(self) -> bool:
        # A notebook's cell ends in a row of dashes.
        return self._last_kept.endswith((";", "---"))

    def _define(self, name: str, text: str, is_default: bool) -> None:
        value = _pattern(self._dialect).sub(self._filled_within_value, text.strip())
        # In Hive, the quotes are part of the value.
        if (is_default or self._dialect not in _HIVE) and re.fullmatch(_TEXT, value):
            value = value[1:-1]
        if len(value) > _MAX_VALUE_CHARACTERS:
            value = placeholder(_key(name))
        if not (is_default and _key(name) in self._values):
            self._values[_key(name)] = value

    def _filled_within_value(self, found: re.Match[str]) -> str:
        return found[0] if found["definition"] else self._filled(found)[:_MAX_VALUE_CHARACTERS]

    def _jinja_output(self, found: re.Match[str]) -> str:
        expression = found["output"].strip()
        if expression.startswith("config("):
            return ""
        # In `'{{1, 2}}'`, the braces are those of a PostgreSQL array.
        if not re.match(r"[A-Za-z_'(]|\.[A-Za-z]", expression):
            return found[0]
        value = self._jinja_value(expression)
        return placeholder(_jinja_name(expression)) if value is None else value

    def _jinja_value(self, expression: str) -> str | None:
        if not (parts := _JINJA_NAME.fullmatch(expression.strip())):
            return None
        written = parts["text"] or parts["fallback"] or parts["default"]
        value = self._values.get(_jinja_name(expression), written and written[1:-1])
        if value and parts["case"]:
            return value.lower() if parts["case"] == "lower" else value.upper()
        return value

    def _follow_tag(self, found: re.Match[str]) -> None:
        word, _, rest = " ".join(found["tag"].split()).partition(" ")
        if word == "set" and "=" in rest:
            name, _, expression = rest.partition("=")
            if not self._left_out:
                value = self._jinja_value(expression)
                self._values[_key(name.strip())] = value or placeholder(name.strip())
        elif word in ("if", "for", "range", "macro", "set", "call"):
            self._sections.append(_Section(is_kept=True))
            condition = {"if": self._holds(rest), "for": None, "range": None}.get(word, False)
            self._begin_branch(condition, found)
        elif self._sections and word in ("elif", "else"):
            self._end_branch(found)
            self._begin_branch(self._holds(rest) if rest else True, found)
        elif self._sections and word in _SECTION_ENDS:
            self._end_branch(found)
            self._sections.pop()

    def _holds(self, condition: str) -> bool | None:
        parts = _JINJA_COMPARISON.fullmatch(condition)
        if not parts or (value := self._jinja_value(parts[2])) is None or has_placeholder(value):
            return None
        if parts[3]:
            return (value == parts[4][1:-1]) == (parts[3] == "=") != bool(parts["negated"])
        return (value.lower() in _FALSE) == bool(parts["negated"])

    def _begin_branch(self, condition: bool | None, tag: re.Match[str]) -> None:
        """Keep each branch that may run, unless it would become part of another one's statement."""
        section = self._sections[-1]
        may_run = condition is not False and not section.is_certain
        section.is_kept = may_run and (not section.was_taken or self._is_between_statements())
        if may_run and not section.is_kept and not self._left_out:
            section.doubtful_from = self._line, tag.end()
        section.was_taken |= section.is_kept
        section.is_certain |= condition is True
        self._left_out += not section.is_kept

    def _end_branch(self, tag: re.Match[str]) -> None:
        section = self._sections[-1]
        self._left_out -= not section.is_kept
        if section.doubtful_from:
            line, start = section.doubtful_from
            self.doubtful.append((line, self._text[start : tag.start()]))
        section.is_kept, section.doubtful_from = True, None


def _key(name: str) -> str:
    return _SCOPE.sub("", name).lower()


def _jinja_name(expression: str) -> str:
    parts = _JINJA_NAME.match(expression.strip())
    return _key(parts["called"] or parts["key"] or parts["name"] or "") if parts else ""
