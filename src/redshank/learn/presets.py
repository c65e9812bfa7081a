"""The tuned networks of the Pisa talk, by detector. A preset fills in only the settings that were not given."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

Preset: TypeAlias = Literal["none", "pisa-binary", "pisa-multiclass"]
LossName: TypeAlias = Literal["cross-entropy", "binary-cross-entropy", "squared-error"]
Initialiser: TypeAlias = Literal["uniform", "normal"]
Presets: TypeAlias = Mapping[str, Mapping[str, object]]

_PISA = {"learning_rate": 0.001, "batch_size": 32, "initialiser": "normal", "patience": 0}
_PISA_RNN = _PISA | {"dropout": 0.0, "steps": 17, "history": 0, "dense_layers": 0, "epochs": 5}
_PISA_FILTERS = {"layers": 2, "filters": 64, "kernel_size": 3}
_PISA_CNN = _PISA | _PISA_FILTERS | {"dropout": 0.0, "dense_layers": 1, "units": 32, "epochs": 2}

MLP: Presets = {
    "pisa-binary": _PISA | {"layers": 5, "units": 17, "epochs": 1, "loss": "binary-cross-entropy"},
    "pisa-multiclass": _PISA | {"layers": 3, "units": 30, "epochs": 5, "loss": "binary-cross-entropy"},
}
RNN: Presets = {
    "pisa-binary": _PISA_RNN | {"layers": 3, "units": 10, "loss": "squared-error"},
    "pisa-multiclass": _PISA_RNN | {"layers": 2, "units": 30, "loss": "cross-entropy"},
}
CNN: Presets = {
    "pisa-binary": _PISA_CNN | {"later_filters": 128, "loss": "binary-cross-entropy"},
    "pisa-multiclass": _PISA_CNN | {"later_filters": 64, "loss": "cross-entropy"},
}
