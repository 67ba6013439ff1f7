"""A model as data: a JSON description, and the arrays that it points to.

The description is a tree of parts, each with a `kind` and `fields`. Those words are the format,
and `KINDS` says which class and attributes they mean today, so the classes are free to change.
Reading runs no code that came with the model.
"""

import dataclasses
import io
import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import FeatureUnion, Pipeline

from metersift.common.arrays import Array
from metersift.features.attributes import Attributes, Category
from metersift.features.inputs import InputSpec
from metersift.features.profiles import LoadProfile
from metersift.features.statistics import RankScaler, Statistics, UnitSpread
from metersift.modelling.boosting import Blend, BoostedTrees, Forest
from metersift.modelling.energy import RecoverableEnergy
from metersift.modelling.model import Ranker, TheftModel
from metersift.modelling.post_filter import PostFilter
from metersift.svm.kernels import Kernel
from metersift.svm.machine import KernelMachine

# Raise it when a release that ignored a new field would score wrongly.
FORMAT = 2


class Kind:
    """A class, and the attributes that it needs to score: by default, a dataclass's fields.

    As in scikit-learn, one that ends in '_' is fitted, and the others are given to the constructor.
    Each is stored under its own name without the '_'. If one is renamed, `stored="attribute"` keeps
    the old word.
    """

    def __init__(self, type_: type, attributes: str = "", **renamed: str) -> None:
        self.type = type_
        names = attributes.split() or [field.name for field in dataclasses.fields(type_)]
        plain = {name.rstrip("_"): name for name in names if name not in renamed.values()}
        self.attributes = plain | renamed

    def fields_of(self, part: object) -> dict[str, Any]:
        held = vars(part)
        return {word: held[name] for word, name in self.attributes.items() if name in held}

    def build(self, fields: Mapping[str, Any]) -> Any:
        values = {name: fields[word] for word, name in self.attributes.items() if word in fields}
        part = self.type(**{name: v for name, v in values.items() if not name.endswith("_")})
        vars(part).update(values)
        return part


KINDS = {
    "model": Kind(TheftModel),
    "inputs": Kind(InputSpec, "window_months history_months exclude functions"),
    "ranker": Kind(Ranker),
    "in_turn": Kind(Pipeline, "steps"),
    "side_by_side": Kind(FeatureUnion, "transformer_list", parts="transformer_list"),
    "statistics": Kind(Statistics, "groups names_"),
    "ranks": Kind(RankScaler, "curves_"),
    "unit_spread": Kind(UnitSpread, "spread_"),
    "attributes": Kind(Attributes, "numeric_ scaler_ categories_ rate_mean_ rate_spread_"),
    "category": Kind(Category),
    "load_profile": Kind(
        LoadProfile,
        "representation normalisation indices changes_on credit_rating "
        "lowest_ span_ class_means_ class_means_by_type_ usual_rating_",
    ),
    # Once fitted, every solver leaves the same thing: a sum of kernels over support vectors.
    "kernel_machine": Kind(
        KernelMachine,
        "multiclass classes_ n_features_in_ kernel_ kernel_scale_ feature_min_ feature_range_ "
        "support_vectors_ dual_coef_ intercept_",
    ),
    "kernel": Kind(Kernel),
    "boosted_trees": Kind(BoostedTrees, "classes_ columns_ forest_ offset_"),
    "forest": Kind(Forest),
    "blend": Kind(Blend, "svm share classes_ trees_ weights_"),
    "post_filter": Kind(PostFilter, "at_least at_most bounds_"),
    "recoverable_energy": Kind(RecoverableEnergy, "mean_ spread_ vectors_ coef_ intercept_"),
}


class StoredModel(NamedTuple):
    """The contents of a JSON file and of a NumPy .npz archive."""

    description: bytes
    arrays: bytes


def stored(model: TheftModel) -> StoredModel:
    arrays: dict[str, Array] = {}
    description = {"format": FORMAT, "model": _described(model, "model", arrays)}
    archive = io.BytesIO()
    np.savez_compressed(archive, allow_pickle=False, **arrays)
    return StoredModel(json.dumps(description, allow_nan=False).encode(), archive.getvalue())


def restored(data: StoredModel) -> TheftModel:
    """The model that was stored. Raises ValueError if it needs a newer release."""
    description = json.loads(data.description)
    if description["format"] != FORMAT:
        raise ValueError(f"its format is {description['format']}, which needs a newer metersift")
    with np.load(io.BytesIO(data.arrays), allow_pickle=False) as arrays:
        return _rebuilt(description["model"], arrays)


def _described(value: Any, path: str, arrays: dict[str, Array]) -> Any:
    """The value as JSON. Its arrays go into `arrays`, each under its path in the model."""
    match value:
        case np.ndarray():
            arrays[path] = value
            return {"array": path}
        case np.generic():
            return _described(value.item(), path, arrays)
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case None | int() | float() | str():
            return value
        case list():
            return [_described(each, f"{path}.{at}", arrays) for at, each in enumerate(value)]
        case tuple():
            return {"tuple": _described(list(value), path, arrays)}
        case dict():
            # As pairs, since JSON's own keys can only be text.
            return {"mapping": _described([list(pair) for pair in value.items()], path, arrays)}
    for word, kind in KINDS.items():
        if isinstance(value, kind.type):
            fields = kind.fields_of(value)
            described = {n: _described(each, f"{path}.{n}", arrays) for n, each in fields.items()}
            return {"kind": word, "fields": described}
    raise TypeError(f"{path} is a {type(value).__name__}, which needs a line in KINDS.")


def _rebuilt(description: Any, arrays: Mapping[str, Array]) -> Any:
    match description:
        case {"array": path}:
            return arrays[path]
        case {"float": text}:
            return float(text)
        case list():
            return [_rebuilt(each, arrays) for each in description]
        case {"tuple": items}:
            return tuple(_rebuilt(items, arrays))
        case {"mapping": pairs}:
            return dict(_rebuilt(pairs, arrays))
        case {"kind": word, "fields": fields}:
            if word not in KINDS:
                raise ValueError(f"it has a part, '{word}', that needs a newer metersift")
            return KINDS[word].build({n: _rebuilt(each, arrays) for n, each in fields.items()})
    return description
