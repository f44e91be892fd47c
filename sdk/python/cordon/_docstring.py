"""Splits a Google, Sphinx or NumPy docstring into a description and those of the arguments."""

import inspect
import re
from typing import NamedTuple

_TITLES = "Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments|Attributes"
# Each body is the lines below that are blank or indented.
_BODY = r"(?:\n(?:[ \t].*|(?=\n)))*"
_GOOGLE = re.compile(rf"^(?:{_TITLES}):[ \t]*$({_BODY})", re.MULTILINE)
_GOOGLE_ENTRY = re.compile(rf"^(\w+)[ \t]*(?:\(.*?\))?:(.*{_BODY})", re.MULTILINE)
_SPHINX = re.compile(rf"^:(?:param|parameter|arg|argument|key|ivar) (?:[^:\n]* )?(\w+):(.*{_BODY})", re.M)
_SPHINX_TYPE = re.compile(rf"^:(?:type \w+|rtype):.*{_BODY}", re.MULTILINE)
_NUMPY = re.compile(rf"^(?:{_TITLES})\n-{{3,}}\n(.*?)(?=^[^\n]+\n-{{3,}}$|\Z)", re.MULTILINE | re.DOTALL)
_NUMPY_ENTRY = re.compile(rf"^(\w+)(?: *:.*)?$({_BODY})", re.MULTILINE)


class Docstring(NamedTuple):
    description: str
    arguments: dict[str, str]


def parse(docstring: str | None) -> Docstring:
    text = inspect.cleandoc(docstring or "")
    entries: list[tuple[str, str]] = _SPHINX.findall(text)
    for body in _GOOGLE.findall(text):
        entries += _GOOGLE_ENTRY.findall(inspect.cleandoc(body))
    for body in _NUMPY.findall(text):
        entries += _NUMPY_ENTRY.findall(body)
    for section in (_SPHINX, _SPHINX_TYPE, _GOOGLE, _NUMPY):
        text = section.sub("", text)
    description = re.sub(r"\n{3,}", "\n\n", text).strip()
    return Docstring(description, {name: " ".join(words.split()) for name, words in entries})
