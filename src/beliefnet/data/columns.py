"""From a table's cells to a variable's states. Each distinct value is looked at only once."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from beliefnet.errors import DataError, listed
from beliefnet.labels import match, positions
from beliefnet.model.details import locate
from beliefnet.model.node import Node

GAP, UNKNOWN = -1, -2
MISSING = frozenset(["", "na", "n/a", "nan", "?", "*"])
NUMBER = r"^[-+]?((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|inf)$"
_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9]\d*)([.,]\d+)?(e[-+]?\d+)?")  # unlike the label "01"
# What could be a whole number with a mark for thousands, by whether decimals take a comma.
_THOUSANDS = {False: r"^[-+]?[1-9]\d{0,2},\d{3}$", True: r"^[-+]?[1-9]\d{0,2}\.\d{3}$"}


def label_for(labels: Mapping[str, object], text: str) -> str | None:
    """As `match`, also where an apostrophe keeps a spreadsheet from running the text."""
    found = match(labels, text)
    return match(labels, text[1:]) if found is None and text.startswith("'") else found


def match_columns(names: Mapping[str, object], headers: Iterable[object]) -> dict[str, int]:
    """The position of each variable's column."""
    found: dict[str, list[tuple[int, object]]] = {}
    for i, header in enumerate(headers):
        name = label_for(names, header) if isinstance(header, str) else match(names, header)
        if name is not None:
            found.setdefault(name, []).append((i, header))
    columns = {}
    for name, rivals in found.items():
        best = [i for i, header in rivals if header == name] or [i for i, _ in rivals]
        if len(best) > 1:
            shown = listed(repr(header) for _, header in rivals)
            raise DataError(f"The columns {shown} all mean {name!r}. Keep only one.")
        columns[name] = best[0]
    return columns


class Cells:
    """One variable's column."""

    def __init__(self, column: pa.Array, node: Node, decimal_comma: bool = False) -> None:
        self.column, self.node = column, node
        try:
            if pa.types.is_null(column.type):
                column = column.cast(pa.string())
            encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
            self._texts = encoded.dictionary.cast(pa.string())
        except pa.ArrowException:
            raise DataError(f"The column {node.name!r} holds {column.type}, not labels.") from None
        self._indices = encoded.indices
        self._codes = _codes_of(self._texts, node, decimal_comma)
        if pa.types.is_floating(encoded.dictionary.type):
            self._codes[pc.is_nan(encoded.dictionary).to_numpy(False)] = GAP
        self.may_be_unknown = bool((self._codes == UNKNOWN).any())
        self.has_gaps = bool(self._indices.null_count or (self._codes < 0).any())

    @cached_property
    def codes(self) -> NDArray[np.int32]:
        """For each row, its state's position, `GAP` or `UNKNOWN`."""
        indices = self._indices
        raw = np.frombuffer(indices.buffers()[1] or b"", indices.type.to_pandas_dtype())
        codes = raw[indices.offset :][: len(indices)].astype(np.int32)
        if len(self._codes) and (self._codes != np.arange(len(self._codes))).any():
            codes = self._codes.take(codes, mode="clip")  # a null's index may be anything
        if indices.null_count:  # Arrow's own `fill_null` takes five times as long on scattered gaps
            codes |= -indices.is_null().to_numpy(False).view(np.int8)
        return codes

    def complaints(self, rows: NDArray[np.intp]) -> pa.Array:
        """Why each of these rows is `UNKNOWN`."""
        kind = "interval for" if self.node.bounds else "state"
        texts = pc.utf8_slice_codeunits(self._texts.take(self._indices.take(rows)), 0, 80)
        return pc.binary_join_element_wise(f"{self.node.name} has no {kind} '", texts, "'", "")


def _codes_of(texts: pa.Array, node: Node, decimal_comma: bool) -> NDArray[np.int32]:
    at, codes = positions(node.states), np.full(len(texts), UNKNOWN, np.int32)
    rest = np.arange(len(texts))
    if node.bounds:  # measurements may all differ, so they are not taken one by one
        trimmed = pc.utf8_trim_whitespace(texts.fill_null(""))
        is_number = pc.match_substring_regex(trimmed, NUMBER).to_numpy(False)
        is_number &= ~pc.is_in(trimmed, pa.array(node.states)).to_numpy(False)
        is_number &= ~pc.match_substring_regex(trimmed, _THOUSANDS[decimal_comma]).to_numpy(False)
        numbers = (
            pc.replace_substring(trimmed.filter(is_number), ",", ".").cast(pa.float64()).to_numpy()
        )
        found = locate(node.bounds, numbers)
        for state in filter(_PLAIN_NUMBER.fullmatch, node.states):  # a label wins over an interval
            found[numbers == float(state.replace(",", "."))] = at[state]
        codes[is_number], rest = np.where(found < 0, UNKNOWN, found), rest[~is_number]
    codes[rest] = [
        _code_of(text or "", node, at, decimal_comma) for text in texts.take(rest).to_pylist()
    ]
    return codes


def _code_of(text: str, node: Node, at: dict[str, int], decimal_comma: bool) -> int:
    bare = text.strip()
    if bare and (state := label_for(at, text)) is not None:
        return at[state]
    if bare.casefold() in MISSING:
        return GAP
    if _PLAIN_NUMBER.fullmatch(bare) and not re.match(_THOUSANDS[decimal_comma], bare):
        number = float(bare.replace(",", "."))
        if (state := match(at, number)) is not None:
            return at[state]
        if number in (node.levels or ()):
            return (node.levels or ()).index(number)
    return UNKNOWN


def filled(cells: Cells, states: NDArray[np.intp], where: NDArray[np.bool_]) -> pa.Array:
    """The column with these states in some rows. It keeps its type if that can hold them all."""
    column, node = cells.column, cells.node
    is_categorical = pa.types.is_dictionary(column.type)
    plain = column.dictionary_decode() if is_categorical else column
    values = _stand_ins(node, plain.type)
    if values.type == pa.string() != plain.type:
        plain = pc.if_else(cells.codes == GAP, None, plain.cast(pa.string()))
    plain = plain.cast(values.type)
    merged = pc.if_else(where, values.take(states), plain)
    if not is_categorical or merged.type != column.type.value_type:
        return merged
    categories = pa.concat_arrays([column.dictionary, merged.filter(where)]).unique()
    return pa.DictionaryArray.from_arrays(
        pc.index_in(merged, categories), categories, ordered=column.type.ordered
    )


def _stand_ins(node: Node, kind: pa.DataType) -> pa.Array:
    """A value for each state that reads back as that state: of this type, a float, or else text."""
    for each in (kind, pa.float64()) if pa.types.is_integer(kind) else (kind,):
        with suppress(pa.ArrowException, ValueError):
            values = _values_of(node, each)
            if (Cells(values, node).codes == np.arange(len(values))).all():
                return values
    return pa.array(node.states)


def _values_of(node: Node, kind: pa.DataType) -> pa.Array:
    """What stands for each state in a column of this type. An interval gets its middle."""
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return pa.array(node.states).cast(kind)
    if not node.bounds:
        is_numeric = all(re.match(NUMBER, state) for state in node.states)
        return pa.array(map(float, node.states if is_numeric else node.levels or node.states)).cast(
            kind
        )
    ends = np.sort(np.stack([node.bounds[:-1], node.bounds[1:]]), 0)
    low = np.where(np.isfinite(ends[0]), ends[0], np.where(np.isfinite(ends[1]), ends[1] - 2, 0))
    middles = (low + np.where(np.isfinite(ends[1]), ends[1], low)) / 2
    return pa.array(np.floor(middles) if pa.types.is_integer(kind) else middles).cast(kind)
