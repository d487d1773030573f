"""The tokeniser for text formats. It hands over tokens one by one, and long lists in one piece."""

import re

from beliefnet.errors import FormatError

STRING = r'"(?:[^"\\]++|\\[\s\S])*+"'
C_COMMENT = r"//[^\n]*+|/\*[\s\S]*?(?:\*/|\Z)"
_OPEN_COMMENT = re.compile(r"(?:[\s,]++|(?://|%).*+|/\*[\s\S]*?\*/)*+/\*")
_ESCAPES = {"n": "\n", "r": "\r", '"': '"', "\\": "\\"}


class Syntax:
    """A format's comments, and the marks that end a bare word. Commas count as spaces."""

    def __init__(self, comment: str, marks: str) -> None:
        self.marks = frozenset(marks)
        self.comment_start = comment[0]
        start, ends = re.escape(comment[0]), re.escape(marks)
        self.gap = rf"[\s,]*+(?:(?:{comment})[\s,]*+)*+"
        bare = rf'(?:[^\s,"{start}{ends}]++|(?!{comment}){start})++'
        self.token = re.compile(rf'{self.gap}({STRING}|{bare}|[{ends}"]|\Z)')
        self.comments = re.compile(rf"({STRING})|{comment}")
        self._comment = comment
        self._spans: dict[str, re.Pattern[str]] = {}

    def span(self, stops: str) -> str:
        """A pattern for the text up to any of the stops that is in no string or comment."""
        start = re.escape(self.comment_start)
        return rf'(?:[^"{start}{re.escape(stops)}]++|{STRING}|{self._comment}|{start})*+'

    def until(self, stop: str) -> re.Pattern[str]:
        if stop not in self._spans:
            self._spans[stop] = re.compile(f"({self.span(stop + ';{}')})({re.escape(stop)}?)")
        return self._spans[stop]


class Scanner:
    """A position in a text. An error tells the file, the line and what was expected."""

    def __init__(self, text: str, source: str, syntax: Syntax) -> None:
        self.text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        self.at = 0
        self._source, self._syntax, self._token = source, syntax, syntax.token.match

    def token(self) -> str:
        """The next mark, bare word or string with its quotes; empty at the end of the text."""
        found = self._token(self.text, self.at)
        assert found is not None  # the pattern matches every character, and the end
        self.at = found.end()
        if not found[1] and _OPEN_COMMENT.match(found[0]):
            raise self.error("A comment is never closed.", self.at)
        return found[1]

    def expect(self, expected: str) -> None:
        if (token := self.token()) != expected:
            raise self.unexpected(token, repr(expected))

    def accept(self, expected: str) -> bool:
        """Pass over the next token, if it is this one."""
        before = self.at
        if self.token() == expected:
            return True
        self.at = before
        return False

    def word(self, what: str) -> str:
        """The next token, which must be a bare word or a string."""
        token = self.token()
        if not token or token == '"' or token in self._syntax.marks:
            raise self.unexpected(token, what)
        return unquote(token)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Pass over the pattern, if it comes next."""
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    def until(self, stop: str) -> str:
        """The text before the next `stop`, without comments. It ends no statement or block."""
        found = self.take(self._syntax.until(stop))
        assert found is not None  # the pattern matches the empty text
        if not found[2]:
            self.expect(stop)
        return self.uncommented(found[1])

    def uncommented(self, text: str) -> str:
        if self._syntax.comment_start not in text:
            return text
        return self._syntax.comments.sub(lambda found: found[1] or " ", text)

    def unexpected(self, token: str, expected: str) -> FormatError:
        shown = {"": "the end of the file", '"': "a quote that is never closed"}.get(token)
        return self.error(f"Expected {expected}, but found {shown or repr(token[:40])}.", self.at)

    def error(self, message: str, at: int) -> FormatError:
        line = self.text.count("\n", 0, at) + 1
        return FormatError(f"{self._source}, line {line}: {message}")


_WORD = re.compile(rf'{STRING}|[^\s,"]+')


def words(text: str) -> list[str]:
    """The bare words and strings in a list, which commas or spaces divide."""
    if '"' not in text:
        return text.replace(",", " ").split()
    return [unquote(word) for word in _WORD.findall(text)]


def unquote(token: str) -> str:
    if not token.startswith('"'):
        return token
    if "\\" not in token:
        return token[1:-1]
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[0]), token[1:-1])


def quote(text: str) -> str:
    return '"' + text.translate({ord(char): f"\\{code}" for code, char in _ESCAPES.items()}) + '"'
