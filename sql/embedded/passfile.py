"""Store the server's password in libpq's password file, so psql and QGIS do not prompt."""

import os
import re
import tempfile
from pathlib import Path

lazy from filelock import FileLock


def store_password(port: int, user: str, password: str, lock_file: Path) -> None:
    path = _get_passfile_path()
    keys = tuple(f"{host}:{port}:*:{user}:".encode() for host in ("127.0.0.1", "localhost"))
    entries = [key + password.encode() + b"\n" for key in keys]
    if set(entries) <= set(_read_lines(path)):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        FileLock(lock_file),
        tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as temporary_file,
    ):
        # Prepend: libpq uses the first matching line, and an existing wildcard line may match.
        temporary_file.writelines(
            entries + [line for line in _read_lines(path) if not line.startswith(keys)]
        )
        temporary_file.flush()
        Path(temporary_file.name).replace(path)


def list_ports(user: str) -> set[int]:
    """Return the local ports with an entry for `user`, including those of stopped servers."""
    pattern = re.compile(rb"127\.0\.0\.1:(\d+):\*:%b:" % re.escape(user.encode()))
    return {
        int(match[1])
        for line in _read_lines(_get_passfile_path())
        if (match := pattern.match(line))
    }


def _get_passfile_path() -> Path:
    return Path(os.environ.get("PGPASSFILE") or Path.home() / ".pgpass").resolve()


def _read_lines(path: Path) -> list[bytes]:
    return path.read_bytes().splitlines(keepends=True) if path.exists() else []
