"""Tables in Parquet or Arrow files, as the Hugging Face hub and `save_to_disk` write them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow
import pyarrow.parquet

from domainlens.corpora.readers.sources import Source
from domainlens.corpora.readers.table import BATCH_ROWS, Batches, Table, with_class_names
from domainlens.errors import InputError


def columnar_table(source: Source) -> Table:
    is_parquet = source.suffix == ".parquet"

    @contextmanager
    def opened() -> Iterator[Any]:
        reader = pyarrow.parquet.ParquetFile if is_parquet else pyarrow.ipc.open_stream
        try:
            with source.open() as file:
                yield reader(file)
        except pyarrow.ArrowException as error:
            raise InputError(f"{source} is damaged or cut short ({error}); save it again") from None

    with opened() as file:
        schema = file.schema_arrow if is_parquet else file.schema
    described = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    features = described.get("info", {}).get("features") or {}
    outer = {name: field.name for field in schema for name in _leaves(field)}

    def read(columns: list[str]) -> Batches:
        needed = list(dict.fromkeys(outer[column] for column in columns))
        names = [features.get(column, {}) for column in columns]
        names = [feature.get("names") if isinstance(feature, dict) else None for feature in names]
        with opened() as file:
            for batch in file.iter_batches(BATCH_ROWS, columns=needed) if is_parquet else file:
                table = pyarrow.table(batch)
                while not set(columns) <= set(table.column_names):
                    table = table.flatten()
                yield [
                    with_class_names(table.column(column).to_pylist(), known)
                    for column, known in zip(columns, names, strict=True)
                ]

    return Table(list(outer), read)


def _leaves(field: Any) -> list[str]:
    if not pyarrow.types.is_struct(field.type):
        return [field.name]
    return [name for inner in field.flatten() for name in _leaves(inner)]
