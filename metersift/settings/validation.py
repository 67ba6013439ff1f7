"""Layers of YAML merged into a model, with errors that name the key."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from importlib.resources import files
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from ruamel.yaml.error import YAMLError

from metersift.common.errors import UsageError, did_you_mean
from metersift.settings import yaml_text

CONF = files("metersift.conf")
Share = Annotated[float, Field(ge=0, le=1)]
Model = TypeVar("Model", bound=BaseModel)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


def read_yaml(path: Any, keep_comments: bool = False) -> dict[str, Any]:
    try:
        content = yaml_text.load(path.read_bytes(), keep_comments) or {}
    except YAMLError as error:
        raise UsageError(f"{path.name} is not valid YAML: {error}", "Correct it.") from None
    if not isinstance(content, dict):
        raise UsageError(f"{path.name} does not hold keys and values.", "Write 'key: value'.")
    return content


def nested(assignment: str) -> dict[str, Any]:
    """'queue.capacity=50' as {'queue': {'capacity': '50'}}. Lists and null are written as YAML."""
    path, equals, text = assignment.partition("=")
    if not equals:
        raise UsageError(f"'{assignment}' sets nothing.", "Write it as key=value.")
    try:
        value = yaml_text.load(text) if text[:1] in ("[", "{") or text == "null" else text
    except YAMLError:
        raise UsageError(f"'{text}' is not a list.", "Write it as [a, b].") from None
    *parents, key = path.strip().split(".")
    return reduce(lambda inner, parent: {parent: inner}, reversed(parents), {key: value})


def merged(layers: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            if isinstance(result.get(key), dict) and (value is None or isinstance(value, dict)):
                value = merged([result[key], value or {}])
            result[key] = value
    return result


def validated(model: type[Model], values: Mapping[str, Any], noun: str) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    name = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        # A key may have been put in a section that it does not belong to.
        at_the_top = [key for key in model.model_fields if key == error["loc"][-1]]
        known = at_the_top or _keys_beside(model, error["loc"])
        raise UsageError(f"There is no {noun} '{name}'.", did_you_mean(name, known))
    complaint = error["msg"].removeprefix("Value error, ")
    if not name:
        raise UsageError(f"The {noun}s do not fit together: {complaint}.")
    raise UsageError(f"The {noun} '{name}' cannot be {error['input']!r}: {complaint}.")


def _keys_beside(model: type[BaseModel], location: Sequence[str | int]) -> list[str]:
    section: Any = model
    for key in location[:-1]:
        fields = getattr(section, "model_fields", None)
        section = fields[key].annotation if fields else get_args(section)[1]
    return [".".join([*map(str, location[:-1]), key]) for key in section.model_fields]
