"""BIF, the Bayesian Interchange Format, as JavaBayes, bnlearn, aGrUM and pgmpy write it."""

import re
from collections.abc import Iterator
from itertools import product

from beliefnet.formats.draft import Distribution, Draft, Rows, Variable
from beliefnet.formats.scanner import C_COMMENT, STRING, Scanner, Syntax, quote, unquote, words
from beliefnet.model.node import Node
from beliefnet.network import Network

_SYNTAX = Syntax(C_COMMENT, "{}();")
_ROW = re.compile(rf"{_SYNTAX.gap}\(({_SYNTAX.span(';{}')});")
_PLAIN_ROWS = re.compile(r'(?:\s*+\([^(){};"/]*+\)[^(){};"/]*+;)++')
_PLAIN_VARIABLE = re.compile(
    r'\s*+([\w.+-]++)\s*+\{\s*+type\s++discrete\s*+\[\s*+(\d{1,9})\s*+\]\s*+\{([^{};"/]*+)\}[\s;]*+'
)
_TYPE = re.compile(r"\s*discrete\s*(?:\[\s*(\d{1,9})\s*\])?\s*", re.IGNORECASE)
_HEAD_WORD = re.compile(rf'{STRING}|[^\s,"|]+')
# A property is free text. It ends at a semicolon on its line, or else at one before the next
# brace, or else, where the semicolon was forgotten, with its line.
_PROPERTY = re.compile(
    rf'((?:"(?:[^"\\\n]|\\.)*+"|[^;\n])*+);|((?:{STRING}|[^;{{}}])*+);|([^}}\n]*+)'
)
_SETTING = re.compile(r"(\w+)\s*=?\s*(.*)", re.DOTALL)
_NUMBER = r"[-+]?(?:\d{1,20}\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
_POINT = re.compile(rf"\(\s*({_NUMBER})\s*,\s*({_NUMBER})\s*\)")
_BARE = re.compile(r"[\w.+-]+", re.ASCII)
_NO_NAME = "unknown"


def read(text: str, source: str) -> Draft:
    scanner = Scanner(text, source, _SYNTAX)
    draft = Draft(scanner.error)
    while token := scanner.token():
        match token.lower():
            case "variable":
                draft.declare(_read_variable(scanner))
            case "probability":
                draft.define(_read_probability(scanner))
            case "network":
                draft.name = _read_network(scanner)
            case ";":
                pass
            case _:
                raise scanner.unexpected(token, "'network', 'variable' or 'probability' (BIF)")
    return draft


def _read_network(scanner: Scanner) -> str | None:
    name = scanner.until("{").strip()
    for _ in _keywords(scanner, "property"):
        _read_property(scanner)
    return None if name in ("", _NO_NAME) else _whole(name)


def _read_variable(scanner: Scanner) -> Variable:
    at = scanner.at
    if plain := scanner.take(_PLAIN_VARIABLE):  # the usual start, in one go
        variable = Variable(plain[1], at, _states(scanner, plain[1], plain[2], plain[3]))
    else:
        variable = Variable(_whole(scanner.until("{").strip()), at)
    for keyword in _keywords(scanner, "type", "property"):
        if keyword == "type":
            variable.states = _read_states(scanner, variable)
            continue
        key, value = _read_property(scanner)
        if key == "label":
            variable.title = value
        elif key == "description":
            variable.description = value
        elif key == "position" and (point := _POINT.fullmatch(value)):
            variable.position = float(point[1]), float(point[2])
    if not variable.states:
        raise scanner.error(f"The variable {variable.name!r} has no discrete states.", at)
    return variable


def _read_states(scanner: Scanner, variable: Variable) -> list[str]:
    declared = _TYPE.fullmatch(scanner.until("{")) if not scanner.accept("continuous") else None
    if not declared or variable.states:
        message = (
            f"The variable {variable.name!r} must have one type, as in 'discrete [ 2 ] {{ a, b }}'."
        )
        raise scanner.error(message, scanner.at)
    return _states(scanner, variable.name, declared[1], scanner.until("}"))


def _states(scanner: Scanner, name: str, declared: str | None, text: str) -> list[str]:
    size = None if declared is None else int(declared)
    states = _list(text, size)
    if size not in (None, len(states)):
        message = f"The variable {name!r} declares {size} states, but lists {len(states)}."
        raise scanner.error(message, scanner.at)
    return states


def _read_probability(scanner: Scanner) -> Distribution:
    at = scanner.at
    scanner.expect("(")
    head, closed, rest = scanner.until("{").rpartition(")")
    names = list(map(unquote, _HEAD_WORD.findall(head)))
    if not names or not closed or rest.strip():
        raise scanner.error("Expected a head such as 'probability ( X | A, B )'.", at)
    table = Distribution(names[0], at, names[1:], child_slowest=True)
    _read_rows(scanner, table)
    for keyword in _keywords(scanner, "table", "default", "property"):
        if keyword == "property":
            key, value = _read_property(scanner)
            if key == "function":
                message = f"{table.name!r} uses the function {value!r}, which BIF does not define."
                raise scanner.error(f"{message} Save it with full tables.", scanner.at)
        elif (table.whole if keyword == "table" else table.default) is not None:
            raise scanner.error(f"{table.name!r} has '{keyword}' twice.", scanner.at)
        elif keyword == "table":
            table.whole = words(scanner.until(";"))
        else:
            table.default = words(scanner.until(";"))
        _read_rows(scanner, table)
    return table


def _read_rows(scanner: Scanner, table: Distribution) -> None:
    """Read the keyed rows that come next. Nearly all of a large file passes through here."""
    at, parents = scanner.at, len(table.parents)
    if found := scanner.take(_PLAIN_ROWS):
        if rows := _split_rows(found[0], parents, at):
            table.rows.append(rows)
        else:
            scanner.at = at
    while found := scanner.take(_ROW):
        key, _, numbers = scanner.uncommented(found[1]).rpartition(")")
        table.rows.append(Rows([tuple(_list(key, parents))], words(numbers), scanner.at))


def _split_rows(text: str, parents: int, at: int) -> Rows | None:
    """Many rows in one go, if they all have the same layout."""
    tokens = words(text.replace("(", " ").replace(")", " ) ").replace(";", " ; "))
    width, count = tokens.index(";") + 1, text.count(";")
    marks = tokens[parents::width], tokens[width - 1 :: width]
    if not parents or marks != ([")"] * count, [";"] * count):
        return None
    keys = list(zip(*[tokens[i::width] for i in range(parents)], strict=True))
    del tokens[width - 1 :: width]
    for left in range(width - 1, width - parents - 2, -1):
        del tokens[::left]
    return Rows(keys, tokens, at, text)


def _keywords(scanner: Scanner, *allowed: str) -> Iterator[str]:
    """The keyword of each statement, up to the end of the block."""
    while (token := scanner.token()) != "}":
        if token.lower() in allowed:
            yield token.lower()
        elif token == "(":
            scanner.until(";")  # names what cut the row short
            raise scanner.unexpected(token, "no row here")
        elif token != ";":
            raise scanner.unexpected(token, f"{', '.join(map(repr, allowed))} or '}}'")


def _read_property(scanner: Scanner) -> tuple[str, str]:
    """A property's first word, and the rest."""
    found = scanner.take(_PROPERTY)
    assert found is not None  # the last choice matches the empty text
    setting = _SETTING.fullmatch(_whole(found[found.lastindex or 0].strip()))
    return (setting[1].lower(), _whole(setting[2])) if setting else ("", "")


def _list(text: str, size: int | None) -> list[str]:
    """A list of states. Unquoted ones may hold spaces, if the commas then give the right count."""
    items = words(text)
    if len(items) != size and '"' not in text and text.count(",") + 1 == size:
        spaced = [item.strip() for item in text.split(",")]
        return spaced if all(spaced) else items
    return items


def _whole(text: str) -> str:
    """The text without its quotes, if it is one string."""
    return unquote(text) if text.startswith('"') and re.fullmatch(STRING, text) else text


def write(network: Network) -> Iterator[str]:
    """The lines of the file."""
    name = network.name
    yield f"network {_NO_NAME if name is None else quote(name)} {{\n}}\n"
    for node in network.nodes.values():
        yield from _write_variable(node)
    for node in network.nodes.values():
        yield from _write_probability(node)


def _write_variable(node: Node) -> Iterator[str]:
    yield f"variable {_word(node.name)} {{\n"
    yield f"  type discrete [ {len(node.states)} ] {{ {', '.join(map(_word, node.states))} }};\n"
    if node.title is not None:
        yield f"  property label = {quote(node.title)};\n"
    if node.description is not None:
        yield f"  property description = {quote(node.description)};\n"
    if node.position is not None:
        yield f"  property position = {node.position};\n"
    yield "}\n"


def _write_probability(node: Node) -> Iterator[str]:
    parents = f" | {', '.join(map(_word, node.parents))}" if node.parents else ""
    yield f"probability ( {_word(node.name)}{parents} ) {{\n"
    keys = product(*([_word(state) for state in states] for states in node.parent_states or ()))
    for key, row in zip(keys, node.table.reshape(-1, len(node.states)), strict=True):
        start = f"({', '.join(key)})" if key else "table"
        yield f"  {start} {', '.join(map(repr, row.tolist()))};\n"
    yield "}\n"


def _word(name: str) -> str:
    return name if _BARE.fullmatch(name) else quote(name)
