"""Models as format 1 stored them: a skops archive, which is a zip of JSON and NumPy files.

The archive names Python classes, but none is imported or called. Each object is read as a plain
mapping of its attributes, and today's parts are built from those.
"""

import io
import json
from typing import Any
from zipfile import ZipFile

import numpy as np

from metersift.features.attributes import Category
from metersift.modelling.boosting import forest_of
from metersift.modelling.model import TheftModel
from metersift.modelling.stored import KINDS

_SOLVERS = ("LowRankSVM", "SMOSVM", "LeastSquaresSVM", "QuadraticProgramSVM", "GeneticSVM")
_KIND_OF_CLASS = {
    "TheftModel": "model",
    "InputSpec": "inputs",
    "Ranker": "ranker",
    "Pipeline": "in_turn",
    "FeatureUnion": "side_by_side",
    "Statistics": "statistics",
    "RankScaler": "ranks",
    "UnitSpread": "unit_spread",
    "Attributes": "attributes",
    "LoadProfile": "load_profile",
    **dict.fromkeys(_SOLVERS, "kernel_machine"),
    "Kernel": "kernel",
    "BoostedTrees": "boosted_trees",
    "Blend": "blend",
    "PostFilter": "post_filter",
    "RecoverableEnergy": "recoverable_energy",
}


def from_format_1(data: bytes) -> TheftModel:
    with ZipFile(io.BytesIO(data)) as archive:
        model = _value(json.loads(archive.read("schema.json")), archive)
    if not isinstance(model, TheftModel):
        raise ValueError("it holds something that metersift never stored")
    # It knows each input's typical value, but not the range outside which a reason calls it odd.
    model.usual_range = {
        name: [0.75 * typical, 2 * typical]
        for name, typical in model.typical.items()
        if not isinstance(typical, str)
    }
    return model


def _value(node: dict[str, Any], archive: ZipFile) -> Any:
    content: Any = node.get("content")
    match node["__loader__"]:
        case "JsonNode":
            return json.loads(content)
        case "NdArrayNode" if "file" in node:
            array = np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)
            return array if node["__class__"] == "ndarray" else array.item()
        case "ListNode":
            return [_value(each, archive) for each in content]
        case "TupleNode":
            return tuple(_value(each, archive) for each in content)
        case "DictNode":
            key_types = [each["__class__"] for each in node["key_types"]["content"]]
            return {
                int(key) if key_type == "int" else key: _value(each, archive)
                for (key, each), key_type in zip(content.items(), key_types, strict=True)
            }
        case "ObjectNode" if content:
            return _part(node["__class__"], _value(content, archive))
    # What is left, such as a random generator or a loss function, was needed only for fitting.
    return None


def _part(class_name: str, attributes: dict[str, Any]) -> Any:
    if class_name not in _KIND_OF_CLASS:
        return attributes
    # Sorted, so that the fitted `kernel_` comes after the parameter `kernel`, and replaces it.
    fields = {name.rstrip("_"): attributes[name] for name in sorted(attributes)}
    if class_name == "FeatureUnion":
        fields["parts"] = fields["transformer_list"]
    elif class_name == "Attributes":
        fields["categories"] = _categories(fields)
    elif class_name == "BoostedTrees":
        booster = fields["trees"]
        nodes = [tree["nodes"] for (tree,) in booster["_predictors"]]
        fields["forest"] = forest_of(nodes, booster["_baseline_prediction"].item())
    return KINDS[_KIND_OF_CLASS[class_name]].build(fields)


def _categories(fields: dict[str, Any]) -> list[Category]:
    """From the attributes of scikit-learn's one-hot and target encoders."""
    categories = []
    for at, column in enumerate(fields["categorical"]):
        values, encoder = fields["values"][at], fields["rates"]
        rare = fields["indicators"]["_infrequent_indices"][at]
        is_common = ~np.isin(np.arange(len(values)), [] if rare is None else rare)
        rates = np.append(encoder["encodings_"][at], encoder["target_mean_"])
        categories.append(Category(column, values, is_common, rates))
    return categories
