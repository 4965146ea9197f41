"""Compute and cache the SHA-256 digests of input files."""

import glob
import hashlib
import os
from contextlib import suppress
from pathlib import Path

from fleettopics.sql import files
from fleettopics.sql.database import Connection

_SHAPEFILE_PARTS = (".shp", ".dbf", ".prj", ".cpg")


def encode_path(path: str | Path) -> str:
    """Return `path` as valid UTF-8 for the database, with undecodable bytes escaped."""
    return os.fsencode(path).decode(errors="backslashreplace")


def hash_source(connection: Connection, path: Path) -> str:
    return hash_sources(connection, [path])[path][0]


def hash_sources(connection: Connection, paths: list[Path]) -> dict[Path, tuple[str, int]]:
    """Return {path: (SHA-256, size)}. A multi-file source gets the hash of its parts' digests."""
    parts = {path: _list_parts(path) for path in paths}
    part_digests = _hash_files(connection, [part for group in parts.values() for part in group])

    def combine_digests(group: list[Path]) -> tuple[str, int]:
        digests = "".join(part_digests[part][0] for part in group)
        return hashlib.sha256(digests.encode()).hexdigest(), sum(
            part_digests[part][1] for part in group
        )

    return {
        path: part_digests[path] if group == [path] else combine_digests(group)
        for path, group in parts.items()
        if all(part in part_digests for part in group)
    }


def _list_parts(path: Path) -> list[Path]:
    if path.is_dir():  # a geodatabase
        return sorted(part for part in path.rglob("*") if part.is_file())
    if path.suffix.lower() == ".shp":
        siblings = path.parent.glob(f"{glob.escape(path.stem)}.*")
        return sorted(part for part in siblings if part.suffix.lower() in _SHAPEFILE_PARTS)
    # A GeoPackage that is open in QGIS has its latest edits in the write-ahead log.
    wal_path = Path(f"{path}-wal")
    return [path, wal_path] if wal_path.exists() and wal_path.stat().st_size else [path]


def _hash_files(connection: Connection, paths: list[Path]) -> dict[Path, tuple[str, int]]:
    """Return {path: (SHA-256, size)}, from the cache if size, mtime and ctime are unchanged."""
    names = {path: encode_path(path.absolute()) for path in paths}
    query = "select path, stamp, digest from seen_file where path = any(%s)"
    cache = {row[:2]: row[2] for row in connection.execute(query, [list(names.values())])}
    digests, new_stamps = {}, {}
    for path, name in names.items():
        with suppress(FileNotFoundError):  # the file was moved or deleted after it was listed
            file_stat = path.stat()
            stamp = f"{file_stat.st_size} {file_stat.st_mtime_ns} {file_stat.st_ctime_ns}"
            if (name, stamp) not in cache:
                cache[name, stamp] = hash_prefix(path, file_stat.st_size)
                new_stamps[name] = stamp
            digests[path] = cache[name, stamp], file_stat.st_size
    if new_stamps:
        files.execute_file(
            connection,
            "load/remember_digests",
            paths=list(new_stamps),
            stamps=list(new_stamps.values()),
            digests=[cache[key] for key in new_stamps.items()],
        )
    return digests


def hash_head(path: Path) -> str:
    """Return the SHA-256 of the file's first two lines, which appending does not change."""
    with path.open("rb") as stream:
        return hashlib.sha256(stream.readline(4096) + stream.readline(4096)).hexdigest()


def hash_prefix(path: Path, size: int) -> str:
    """Return the SHA-256 of the file's first `size` bytes."""
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while size and (block := stream.read(min(size, 1 << 20))):
            digest.update(block)
            size -= len(block)
    return digest.hexdigest()
