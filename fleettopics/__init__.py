"""Trips, road links, mobility topics and driving styles from a fleet's GPS files."""

from typing import Any

from fleettopics.common.errors import DatasetStateError, InputError, SettingsError
lazy from fleettopics.api.dataset import Dataset
lazy from fleettopics.settings import read_settings

__all__ = ["DatasetStateError", "InputError", "SettingsError", "connect"]


def connect(database: str | None = None, schema: str | None = None, **settings: Any) -> Dataset:
    """Open a dataset.

    Args:
        database: URL of a PostGIS database. Default: the embedded one.
        schema: The dataset's schema. Default: `fleet`.
        **settings: Any key of fleettopics.toml. `config` names another such file.

    Returns:
        The `Dataset`. Its schema is created by the first method that writes.
    """
    config = settings.pop("config", None)
    return Dataset(read_settings(config, database=database, schema=schema, **settings))
