"""YAML text in and out, by the rules of YAML 1.1: `yes` and `off` are booleans."""

import re
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import RoundTripConstructor, SafeConstructor
from ruamel.yaml.resolver import VersionedResolver

# A column called y, an outcome written N and a zone called 1E3 are names.
_STAYS_TEXT = re.compile(r"[yYnN]|[-+]?[\d_]+[eE][-+]?\d+")


class _Resolver(VersionedResolver):
    processing_version = (1, 1)

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if isinstance(value, str) and _STAYS_TEXT.fullmatch(value):
            return self.DEFAULT_SCALAR_TAG
        return super().resolve(kind, value, implicit)


class _Plain(SafeConstructor):
    def check_mapping_key(self, *_: Any, **__: Any) -> bool:
        """Of a key that is given twice, the last value counts."""
        return True


class _WithComments(_Plain, RoundTripConstructor):
    pass


def _yaml(keep_comments: bool) -> YAML:
    yaml = YAML(typ="rt" if keep_comments else "safe", pure=True)
    yaml.Resolver, yaml.preserve_quotes = _Resolver, True
    yaml.Constructor = _WithComments if keep_comments else _Plain
    return yaml


def load(text: str | bytes, keep_comments: bool = False) -> Any:
    """Plain values; or, with `keep_comments`, ones that `dump` writes with their comments."""
    return _yaml(keep_comments).load(text)


def dump(content: object) -> str:
    """In block style, with keys in the order given."""
    yaml = _yaml(keep_comments=True)
    yaml.version = (1, 1)
    yaml.dump(content, text := StringIO())
    return text.getvalue().removeprefix("%YAML 1.1\n---").removeprefix("\n")
