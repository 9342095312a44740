"""Tables in files."""

import os
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from . import _native
from ._feedback import warn_of

FilePath = str | os.PathLike[str]


@dataclass(frozen=True)
class TableFile:
    """A file's name with the options for reading it, which goes wherever the name alone does.

    The options are the flags of the command line, and None leaves one to be detected. `na` lists more cells that mean
    a missing value. `sheet` is the name of a workbook's sheet, or its place from 1.
    """

    path: FilePath
    _: KW_ONLY
    encoding: str = "UTF-8"
    skip: int | None = None
    skip_footer: int | None = None
    columns: Sequence[str] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    day_first: bool | None = None
    na: str | float | Sequence[str | float] = ()
    na_is_text: bool = False
    sheet: str | int | None = None

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def collected(data: Any) -> Any:
    """A Parquet file or a polars LazyFrame, as a frame in memory. Other data stays as it is."""
    if type(data).__name__ == "LazyFrame":
        return data.collect()
    if not is_path(data) or not os.fspath(data).lower().endswith((".parquet", ".pq")):
        return data
    try:
        from pyarrow import parquet
    except ImportError as error:
        raise _native.InputError("reading a Parquet file needs pyarrow: pip install 'kernfit[parquet]'.") from error
    try:
        table = parquet.read_table(os.fspath(data))
    except (OSError, ValueError) as error:
        raise _native.InputError(f"cannot read {os.fspath(data)} as a Parquet file: {error}") from error
    # Of an index in even steps, pandas stores only the ends.
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] not in (None, *table.column_names):
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == table.num_rows:
                table = table.append_column(str(index["name"]), [values])
    # pandas stores its rows' numbers under such names, and they are no feature.
    return table.drop_columns([name for name in table.column_names if name.startswith("__index_level_")])


def reading_options(path: FilePath) -> dict[str, Any]:
    file = path if isinstance(path, TableFile) else TableFile(path)
    marks = str(file.na).split(",") if isinstance(file.na, str | int | float) else list(map(str, file.na))
    # Python's utf-8-sig, utf-16-le and latin-1, as iconv spells them.
    encoding = re.sub(r"-sig$|-(?=[lb]e$)|(?<=latin)-", "", file.encoding, flags=re.IGNORECASE)
    return vars(file) | {"na": marks, "encoding": encoding, "sheet": None if file.sheet is None else str(file.sheet)}


def read_file(path: FilePath, model: _native.Model | _native.Curve | None = None, **settings: Any) -> _native.Table:
    """With `model`, it is read as that model's training file was. The reader's notes become warnings."""
    table = _native.Table.read(path, reading_options(path) | settings, model)
    warn_of(table.notes)
    return table
