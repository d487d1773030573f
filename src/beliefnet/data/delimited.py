"""CSV and its kin, as people save them."""

from pathlib import Path
from tempfile import TemporaryDirectory

from beliefnet.errors import DataError, FormatError
from beliefnet.files import FilePath, decode, name_of, read_bytes


def read_columns(path: FilePath, encoding: str | None = None) -> dict[str, list[str]]:
    """Each column's cells as text. Titles above the header, blank rows and outer spaces go."""
    source = name_of(path)
    try:
        text = decode(read_bytes(path), source, encoding)
    except FormatError as error:
        raise DataError(str(error)) from error
    rows = [[(cell or "").strip() for cell in row] for row in _split(text, source)]
    filled = [sum(map(bool, row)) for row in rows]
    start = next((i for i, count in enumerate(filled) if 2 * count > max(filled)), len(rows))
    columns: dict[str, list[str]] = {}
    for name, *cells in filter(any, zip(*filter(any, rows[start:]), strict=True)):
        if not name or name in columns:
            fault = f"two columns called {name!r}" if name else "a column without a name"
            raise DataError(f"{source} has {fault}. Rename or remove it.")
        columns[name] = cells
    return columns


def _split(text: str, source: str) -> list[tuple[str | None, ...]]:
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with TemporaryDirectory() as folder, duckdb.connect(config=dict(offline)) as connection:
        copy = Path(folder, "table.csv")
        copy.write_bytes("\n".join(filter(str.strip, text.splitlines())).encode())
        try:
            return connection.read_csv(str(copy), header=False, all_varchar=True).fetchall()
        except duckdb.Error as error:
            raise DataError(
                f"{source} is no table: its rows differ in length or quoting."
            ) from error
