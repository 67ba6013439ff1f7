"""A model as a folder that plain MLflow loads. Stored models name this module: never move it."""

from dataclasses import dataclass
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema, TensorSpec

from metersift import __version__
from metersift.common.arrays import Array
from metersift.features.groups import stand_in_for
from metersift.modelling.model import TheftModel
from metersift.modelling.stored import StoredModel, restored, stored

_DESCRIPTION, _ARRAYS = "model.json", "arrays.npz"


def save_model(model: TheftModel, folder: Path) -> None:
    """No input example is stored: it would be a customer's data."""
    mlflow.pyfunc.save_model(
        folder,
        loader_module=__name__,
        mlflow_model=Model(signature=_signature(model)),
        pip_requirements=[f"metersift>={__version__}"],
    )
    data = stored(model)
    (folder / _DESCRIPTION).write_bytes(data.description)
    (folder / _ARRAYS).write_bytes(data.arrays)


def load_model(folder: Path) -> TheftModel:
    description, arrays = (folder / _DESCRIPTION).read_bytes(), (folder / _ARRAYS).read_bytes()
    return restored(StoredModel(description, arrays))


def _signature(model: TheftModel) -> ModelSignature:
    columns: list[ColSpec | TensorSpec] = [
        ColSpec("string" if isinstance(usual, str) else "double", name, stand_in_for(name) is None)
        for name, usual in model.typical.items()
    ]
    return ModelSignature(Schema(columns), Schema([TensorSpec(np.dtype(float), (-1, 2))]))


@dataclass(frozen=True)
class _Probabilities:
    """What MLflow's pyfunc flavour asks of a model."""

    model: TheftModel

    def predict(self, inputs: pd.DataFrame) -> Array:
        return self.model.predict_proba(inputs)

    def get_raw_model(self) -> TheftModel:
        return self.model


def _load_pyfunc(path: str) -> _Probabilities:
    """MLflow calls this by name."""
    return _Probabilities(load_model(Path(path)))
