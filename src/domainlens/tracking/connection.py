"""The connection to MLflow: the study's own mlflow.db, or what MLFLOW_TRACKING_URI names."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from domainlens.errors import InputError
from domainlens.files import repository_root, scratch

# Set by `domainlens run`, which ends with a sync.
SYNC_FOLLOWS = "DOMAINLENS_SYNC_FOLLOWS"
SHOWN_LETTERS = 200


def shared_address() -> str | None:
    address = os.environ.get("MLFLOW_TRACKING_URI") or None
    allowed = os.environ.get("MLFLOW_ALLOW_FILE_STORE", "").lower() in ("true", "1")
    folder = address and address != "databricks" and urlsplit(address).scheme in ("", "file")
    if folder and not allowed:
        raise InputError(
            f"MLFLOW_TRACKING_URI is {address}, but MLflow keeps runs in folders no longer; "
            "unset it, or give sqlite:///PATH or a server's address"
        )
    return address


def _database() -> Path:
    return repository_root() / "mlflow.db"


def connect() -> Any:
    """Call it under the store's lock."""
    address = shared_address()
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    from mlflow import MlflowClient

    if not address and not _database().exists():
        # A database whose making was cut short stays broken, so it is made elsewhere.
        new = scratch("locks") / "new.db"
        for leftover in new.parent.glob(f"{new.name}*"):
            leftover.unlink()
        MlflowClient(f"sqlite:///{new}").search_experiments(max_results=1)
        new.rename(_database())
    return MlflowClient(address or f"sqlite:///{_database()}")


@contextmanager
def short_mlflow_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        library = type(error).__module__.partition(".")[0]
        if library not in ("mlflow", "sqlalchemy", "sqlite3", "alembic"):
            raise
        cause = re.sub(r"://[^/@\s]+@", "://", str(error).strip().partition("\n")[0])
        suspect = "MLFLOW_TRACKING_URI" if shared_address() else "mlflow.db and its disk"
        raise InputError(
            f"MLflow failed ({cause[:SHOWN_LETTERS]}); check {suspect}, and `domainlens sync` "
            "will catch up from the files"
        ) from None


def relocate_artifacts(old: str, new: str) -> None:
    """MLflow stores absolute artifact paths and has no call to change them after a move."""
    with closing(sqlite3.connect(_database(), timeout=60)) as db, db:
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            db.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))
