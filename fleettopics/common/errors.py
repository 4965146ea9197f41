"""The errors that a user can correct. Any other exception is a bug in fleettopics."""


class InputError(ValueError):
    """A file, argument or setting is invalid. The message names the cause and the correction."""


class SettingsError(InputError):
    """A setting or command-line option is invalid."""


class DatasetStateError(InputError):
    """The dataset's content or format does not allow the requested operation."""
