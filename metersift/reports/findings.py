"""A file's findings in the reader's language.

A finding is stored as English text, which an erasure may edit. So it is translated when it is
shown, by finding the wording that it was made from. Text that fits none stays as it is.
"""

import re
from functools import cache
from string import Formatter

from metersift.findings.registry import BY_SUBJECT
from metersift.language import Language, message

_DECLARED = (
    wording
    for subject, kinds in BY_SUBJECT.items()
    if subject not in ("Training", "Queues")
    for kind in kinds
    for wording in (kind.sentence, kind.remedy)
)
# What the checks say around a finding, or put into one.
_OTHERS = (
    message("Across the {count} {table} files: {finding}"),
    message(" Most often: {finding}"),
    message(", or add several up with {option}"),
    message(", or use {option} for a file of one {subject}"),
    *(message("higher"), message("lower"), message("customer"), message("asset")),
    message("{name} is already stored, as delivery {id}."),
    message("{name} has nothing filled in, so it is skipped."),
    *(message("It is damaged, or not what its extension says."), message("Export it again.")),
    message("Not spread: a read with no usable read before it."),
    message("Settled against other bills: reissues, estimates and credits."),
    *(message("The file is empty."), message("It has a header and no rows.")),
    *(message("It would be refused."), message("It would be accepted.")),
    *(message("Refused: nothing was stored."), message("Accepted.")),
)
# The placeholders that hold our own words. The others hold the user's, which are never changed.
_OUR_WORDS = {
    *("cause", "commonest_cause", "finding", "other_way"),
    *("higher_or_lower", "customer_or_asset", "subject"),
}
# The longest first, since a short wording can also fit the text of a long one.
WORDINGS = sorted(
    {each for each in (*_DECLARED, *_OTHERS) if re.sub("{.*?}", "", each)},
    key=lambda each: (not each.startswith("Across"), -len(re.sub("{.*?}", "", each)), each),
)


def translated(text: str, language: Language) -> str:
    """A finding's message or remedy, or a note or verdict of the findings page."""
    if language.base == "en":
        return text
    for wording in WORDINGS:
        if found := _pattern(wording).fullmatch(text):
            values = found.groupdict()
            for name, value in values.items():
                if f"{{{name}:," in wording:
                    values[name] = language.number(float(value.replace(",", "")))
                elif name in _OUR_WORDS:
                    values[name] = translated(value, language)
            return language.say(wording, **values)
    return text


@cache
def _pattern(wording: str) -> re.Pattern[str]:
    pattern = ""
    for literal, name, spec, _ in Formatter().parse(wording):
        pattern += re.escape(literal)
        if name and f"(?P<{name}>" in pattern:
            pattern += f"(?P={name})"
        elif name:
            pattern += f"(?P<{name}>[0-9][0-9,]*)" if "," in str(spec) else f"(?P<{name}>.*?)"
    return re.compile(pattern, re.DOTALL)
