"""Keep the embedded server's time zone rules at least as new as the `tzdata` package's."""

import logging
import shutil
from pathlib import Path

import tzdata
lazy from filelock import FileLock

_VERSION_FILE = "tzdata.zi"  # starts with "# version 2026c"

log = logging.getLogger(__name__)


def update_timezone_data(prefix: Path) -> None:
    """Copy the package's rules into the PostgreSQL installed at `prefix`, if they are newer.

    A running server needs no restart: each new session reads the files again.
    """
    target = prefix / "share" / "zoneinfo"
    if not target.is_dir() or _is_current(target):
        return
    source = Path(tzdata.__file__).with_name("zoneinfo")
    try:
        with FileLock(prefix.with_name(f"{prefix.name}.lock")):
            if not _is_current(target):
                # Copy the version file last, so that an interrupted update is retried.
                for name in [*source.with_name("zones").read_text("utf-8").split(), _VERSION_FILE]:
                    _replace_file(source / name, target / name)
    except OSError as error:
        # The cache may be read-only. A load raises an error if the rules for the dataset's time
        # zone differ.
        log.debug("could not update %s: %s", target, error)


def _is_current(directory: Path) -> bool:
    try:
        with (directory / _VERSION_FILE).open(encoding="utf-8") as stream:
            return stream.readline().removeprefix("# version ").strip() >= tzdata.IANA_VERSION
    except FileNotFoundError:
        return False


def _replace_file(source: Path, target: Path) -> None:
    """Replace `target` by rename: servers may be reading it, and conda's cache hard-links it."""
    if not target.parent.exists():
        target.parent.mkdir(parents=True)
        target.parent.chmod(0o755)
    temporary_path = target.with_name(f".{target.name}.new")
    shutil.copyfile(source, temporary_path)
    temporary_path.chmod(0o644)
    temporary_path.replace(target)
