"""Templates. Every value is escaped unless a template says otherwise."""

import base64
import math
import re
from functools import cache
from typing import Any

import jinja2

from metersift import __version__

DISCLAIMER = "A score is a reason to visit, not proof of theft."


def _formatted(pattern: str) -> Any:
    def format_value(value: float | None) -> str:
        is_missing = value is None or isinstance(value, jinja2.Undefined) or math.isnan(value)
        return "–" if is_missing else pattern.format(value).replace("%", " %")

    return format_value


def markdown_text(text: object) -> str:
    """Users' text in Markdown, where it must not become a link, an image or a tag."""
    return re.sub(r"([\\`*\[\]<>|!])", r"\\\1", " ".join(str(text).split()))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("metersift.reports"),
        autoescape=jinja2.select_autoescape(["html"]),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        count=_formatted("{:,.0f}"),
        percent=_formatted("{:.1%}"),
        tenths=_formatted("{:,.1f}"),
        figure=_formatted("{:.3f}"),
        text=markdown_text,
        png=lambda image: "data:image/png;base64," + base64.b64encode(image).decode(),
    )
    environment.globals.update(version=__version__, disclaimer=DISCLAIMER)
    return environment


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
