"""The result of every method's fit: a serialisable model, and tables that describe it."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator

Recipe = Literal["default", "paper"]
Tables = dict[str, pl.DataFrame]
# JSON does not store the memory layout, which affects the rounding of matrix products.
FloatArray = Annotated[
    np.ndarray,
    PlainValidator(lambda values: np.asarray(values, np.float64, order="C")),
    PlainSerializer(lambda values: values.tolist()),
]


class StoredModel(BaseModel):
    """A model that scores identically after a round trip through JSON or jsonb.

    No field may be a dict, because jsonb does not preserve the order of keys.
    """

    model_config = ConfigDict(frozen=True, arbitrary_types_allowed=True)


@dataclass(frozen=True)
class FitResult[Model: StoredModel]:
    """`tables` is keyed by relation name. `summary` holds the main metrics."""

    model: Model
    tables: Tables
    summary: dict[str, Any]
