"""The settings models for the command-line options and fleettopics.toml."""

from fleettopics.settings.general import Settings, read_settings

__all__ = ["Settings", "read_settings"]
