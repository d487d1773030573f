"""The manual's console examples. Its Python examples run as doctests."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

PAGES = sorted((Path(__file__).parents[1] / "docs").glob("*.md"))
_BLOCK = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if _BLOCK.search(page.read_text("utf-8"))])
def test_console_examples(run, page):
    text = "".join(_BLOCK.findall(page.read_text("utf-8")))
    for example in text.split("$ beliefnet ")[1:]:
        line, _, expected = example.partition("\n")
        _, out, err = run(*shlex.split(line))
        assert doctest.OutputChecker().check_output(expected, out + err, doctest.ELLIPSIS), (
            out + err
        )
