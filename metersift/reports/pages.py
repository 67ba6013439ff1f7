"""Fills the files in templates/. In HTML and SVG, every value is escaped."""

import base64
import re
from functools import cache, partial
from typing import Any

import jinja2

from metersift import __version__
from metersift.language import Language, message
from metersift.reports.findings import translated

DISCLAIMER = message("A score is a reason to visit, not proof of theft.")
_ENGLISH = Language()


def _markdown_text(text: object) -> str:
    """Users' text in Markdown, where it must not become a link, an image or a tag."""
    return re.sub(r"([\\`*\[\]<>|!])", r"\\\1", " ".join(str(text).split()))


def _or_missing(formatter: Any, decimals: int, value: Any) -> str:
    return formatter(None if isinstance(value, jinja2.Undefined) else value, decimals)


@cache
def environment(language: Language) -> jinja2.Environment:
    """The reports' templates, with filters and `say` in the language."""
    made = jinja2.Environment(
        loader=jinja2.PackageLoader("metersift.reports"),
        autoescape=jinja2.select_autoescape(["html", "svg"]),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "sort_keys": True}
    made.filters.update(
        count=partial(_or_missing, language.number, 0),
        tenths=partial(_or_missing, language.number, 1),
        money=partial(_or_missing, language.number, 2),
        figure=partial(_or_missing, language.number, 3),
        percent=partial(_or_missing, language.percent, 1),
        month=language.month,
        day=language.day,
        text=_markdown_text,
        translated=partial(translated, language=language),
        data_url=lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg).decode(),
    )
    made.globals.update(
        language=language,
        say=language.say,
        say_count=language.say_count,
        version=__version__,
        disclaimer=language.say(DISCLAIMER),
    )
    return made


def render(template: str, language: Language = _ENGLISH, /, **values: Any) -> str:
    """The text of a file in templates/, filled with the values, in the language."""
    return environment(language).get_template(template).render(values)
