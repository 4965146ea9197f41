"""The [styles] table of fleettopics.toml: how the driving-style models are fitted."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from fleettopics.etl.options import ReadOptions


class StyleSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    recipe: Literal["default", "paper"] = "default"
    seed: int = Field(0, ge=0, lt=2**31)
    engine: Literal["cvb0", "tomotopy", "sklearn"] = "cvb0"
    states: int | None = Field(None, ge=2, le=50)
    weather: Path | None = None
    patterns: int | None = Field(None, ge=2, le=100)
    labels: Path | None = None
    units: Literal["feet", "metres"] | None = None
    normalise: Literal["distance", "duration"] = "distance"
    events: tuple[str, ...] = ()
    compare: bool = True
    # These files seldom come from the same device as the GPS, so they have their own options.
    reading: ReadOptions = ReadOptions.model_validate({})

    @field_validator("events", mode="before")
    @classmethod
    def _split_event_names(cls, value: object) -> object:
        return (
            [name for name in value.split(",") if name.strip()] if isinstance(value, str) else value
        )

    @field_validator("units", mode="before")
    @classmethod
    def _normalize_units(cls, value: object) -> object:
        return {"meters": "metres", "m": "metres", "ft": "feet"}.get(str(value), value)


def build_style_table(options: dict[str, Any]) -> dict[str, Any]:
    """Convert flat `options` to a [styles] table, with the read options under `reading`."""
    reading = {name: value for name, value in options.items() if name in ReadOptions.model_fields}
    return {name: options[name] for name in options.keys() - reading} | {"reading": reading}
