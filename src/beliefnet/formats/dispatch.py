"""Open and save networks, in whichever format."""

from beliefnet.errors import FormatError
from beliefnet.files import FilePath, decode, name_of, read_bytes, write_bytes
from beliefnet.formats import bif
from beliefnet.formats.draft import MOST_CELLS
from beliefnet.network import Network


def load(path: FilePath, *, encoding: str | None = None) -> Network:
    """Read a network from a BIF file, which may be gzipped.

    `encoding` is needed only where the text is not UTF-8 or UTF-16 and the guess between
    Windows-1252 and Windows-1251 goes wrong.
    """
    source = name_of(path)
    return bif.read(decode(read_bytes(path), source, encoding), source).network()


def save(network: Network, path: FilePath) -> None:
    """Write a network as BIF, gzipped if the name ends in `.gz`. The write is atomic."""
    source = name_of(path)
    if not source.lower().removesuffix(".gz").endswith(".bif"):
        raise FormatError(
            f"Cannot tell a format from the name {source}. End it in .bif or .bif.gz."
        )
    if sum(node.table.size for node in network.nodes.values()) > MOST_CELLS:
        raise FormatError(f"The tables pass the limit of {MOST_CELLS:,} cells for a file.")
    try:
        data = "".join(bif.write(network)).encode()
    except UnicodeEncodeError as error:
        raise FormatError(
            f"A name holds {error.object[error.start]!r}, which is no character."
        ) from None
    write_bytes(path, data)
