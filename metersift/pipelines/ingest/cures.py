"""A finding's remedy as lines for metersift.yaml, since a file in the inbox takes no options."""

import glob
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from metersift.common.errors import UsageError
from metersift.findings import Finding
from metersift.settings import yaml_text
from metersift.settings.sources import Source
from metersift.settings.validation import merged, nested
from metersift.sources.words import plain

_OPTION = re.compile(r"""--(option|column) ((?:'[^']*'|"[^"]*"|[^\s'"])+?)[.,;:)]*(?=\s|$)""")


def name_and_pattern(file_name: str) -> tuple[str, str]:
    """A name for the file's source, and a pattern that next month's file will fit too."""
    name = "_".join(re.sub(r"\d+", " ", plain(file_name.partition(".")[0])).split())
    digits = "*" if name else "[0-9]*"
    return name, digits.join(map(glob.escape, re.split(r"\d(?:[\d_. -]*\d)?", file_name)))


def settings_for(finding: Finding, file_name: str, source: Source) -> Iterator[tuple[str, str]]:
    """Each option that the finding names, and the file's whole `sources:` entry with it."""
    name, pattern = name_and_pattern(file_name)
    entry = {"files": pattern, **source.model_dump(exclude_defaults=True)}
    for match in _OPTION.finditer(f"{finding.message} {finding.remedy}"):
        with suppress(UsageError):
            (assignment,) = shlex.split(match[2])
            option = nested(f"columns.{assignment}" if match[1] == "column" else assignment)
            lines = yaml_text.dump({"sources": {name or "export": merged([entry, option])}})
            yield f"--{match[1]} {match[2]}", lines
