"""Graphs as text: "A->C<-B; C->D"."""

import re

from beliefnet.errors import InvalidModel

_TOKEN = re.compile(r'"[^"]*"|->|→|<-|←|[;,\n]|(?:[^"→←;,\n<-]++|<(?!-)|-(?!>))++|"')
_FORWARD, _BACKWARD, _ENDS = ("->", "→"), ("<-", "←"), (";", ",", "\n")
_OTHER_EDGE = re.compile(r"[<>]|--|\s-\s|^-|-$")


def parse(text: str) -> tuple[list[tuple[str, str]], list[str]]:
    """The edges, and all variables in the order they first occur."""
    chains: list[list[str]] = [[]]
    commas = []  # the chains that follow one
    for token in _TOKEN.findall(text):
        if token in _ENDS:
            commas += [len(chains)] * (token == ",")
            chains.append([])
        elif token.strip():
            chains[-1].append(token.strip())
    for before, after in ((chains[i - 1], chains[i]) for i in commas):
        if min(len(before), len(after)) == 1 < max(len(before), len(after)):
            raise InvalidModel(
                f"Cannot read {' '.join([*before, ',', *after])[:80]!r}. Give each edge, as in "
                '"A->C; B->C", and set a variable without edges apart with a semicolon.'
            )
    edges, nodes = [], []
    for chain in filter(None, chains):
        names, arrows = chain[::2], chain[1::2]
        if (
            len(chain) % 2 == 0
            or not all(map(_is_name, names))
            or {*arrows} - {*_FORWARD, *_BACKWARD}
        ):
            raise InvalidModel(
                f"Cannot read {' '.join(chain)[:80]!r} as part of a graph. Write it as "
                '"A->C<-B; C->D", with double quotes around a name that holds such signs.'
            )
        names = [name.strip('"') for name in names]
        nodes += names
        for left, arrow, right in zip(names, arrows, names[1:], strict=False):
            edges.append((left, right) if arrow in _FORWARD else (right, left))
    return edges, nodes


def has_arrow(text: str) -> bool:
    return any(arrow in text for arrow in (*_FORWARD, *_BACKWARD))


def spell(name: str) -> str:
    """A name as `parse` reads it."""
    is_plain = _TOKEN.findall(name) == [name.strip()] and _is_name(name) and name not in _ENDS
    return name if is_plain else f'"{name}"'


def _is_name(token: str) -> bool:
    if token.startswith('"'):
        return len(token) > 2
    return token not in (*_FORWARD, *_BACKWARD) and not _OTHER_EDGE.search(token)
