"""Convert a command's exception to one error message and an exit code."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click
lazy import psycopg

from fleettopics.common.errors import InputError
lazy from fleettopics.api.session import FilesFailedError
lazy from fleettopics.sql.locks import BusyError

EXIT_FAILED = 1
EXIT_FILES_FAILED = 3
EXIT_BUSY = 75  # EX_TEMPFAIL of sysexits.h


@contextmanager
def report_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if os.environ.get("FLEETTOPICS_DEBUG"):
            raise
        message, code = _describe_error(error)
        click.echo(f"Error: {message}", err=True)
        sys.exit(code)


def _describe_error(error: Exception) -> tuple[str, int]:
    match error:
        case FilesFailedError():
            return str(error).replace("\n", "\nError: "), EXIT_FILES_FAILED
        case BusyError():
            return str(error), EXIT_BUSY
        case psycopg.errors.DiskFull():
            return "the database's disk is full; free some space and run again", EXIT_FAILED
        case psycopg.OperationalError():
            return f"the database: {' '.join(str(error).split())}", EXIT_FAILED
        case OSError(errno=errno.ENOSPC | errno.EDQUOT, filename=name):
            target = f", so {name} was not written" if name else ""
            return f"the disk is full{target}; free some space and run again", EXIT_FAILED
        case OSError(filename=str() as name, strerror=str() as reason):
            return f"{name}: {reason}", EXIT_FAILED
        case InputError() | OSError() | psycopg.Error():
            return str(error), EXIT_FAILED
    return (
        f"a bug in fleettopics: {type(error).__name__}: {error} (FLEETTOPICS_DEBUG=1 shows where)",
        EXIT_FAILED,
    )
