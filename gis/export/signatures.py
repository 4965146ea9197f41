"""Signatures that identify an exported file, regardless of the dataset and role that wrote it."""

import os
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

lazy import pyarrow.parquet as pq

SIGNATURE = "Exported by fleettopics."
PARQUET_KEY = "fleettopics"
_DIGEST_ATTRIBUTE = "user.fleettopics.export"
_GEOJSON_SIGNATURE = re.compile(rb'"description":\s*"%b"' % re.escape(SIGNATURE.encode()))


def set_digest_attribute(path: Path, digest: str) -> bool:
    """Store `digest` in an extended attribute of `path`. Return False if that is unsupported."""
    try:
        os.setxattr(path, _DIGEST_ATTRIBUTE, digest.encode())
    except AttributeError, OSError:
        return False
    return True


def has_export_signature(path: Path, digest: str) -> bool:
    """Return whether the file at `path`, whose SHA-256 is `digest`, has an export signature."""
    with suppress(AttributeError, OSError):
        # The attribute persists when the file is overwritten, so its digest must match too.
        if os.getxattr(path, _DIGEST_ATTRIBUTE) == digest.encode():
            return True
    with suppress(OSError, ValueError, sqlite3.DatabaseError):  # the loader reports invalid files
        with path.open("rb") as stream:
            head = stream.read(1024)
        if head.startswith(b"{"):
            return bool(_GEOJSON_SIGNATURE.search(head.partition(b'"features"')[0]))
        if head.startswith(b"PAR1"):
            return PARQUET_KEY.encode() in (pq.read_metadata(path).metadata or {})
        if head.startswith(b"SQLite format 3"):
            with closing(open_read_only(path)) as package:
                layers = package.execute("select description from gpkg_contents").fetchall()
            return any((description or "").endswith(SIGNATURE) for (description,) in layers)
    return False


def list_journals(path: Path) -> list[Path]:
    """Return the existing -wal, -shm and -journal files of the SQLite database at `path`."""
    journals = (Path(f"{path.resolve()}-{suffix}") for suffix in ("wal", "shm", "journal"))
    return [journal for journal in journals if journal.exists()]


def open_read_only(path: Path) -> sqlite3.Connection:
    # With mode=ro alone, SQLite would create -wal and -shm files for a database in WAL mode.
    options = "mode=ro" if list_journals(path) else "mode=ro&immutable=1"
    return sqlite3.connect(f"{path.resolve().as_uri()}?{options}", uri=True)
