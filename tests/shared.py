"""Real networks and their answers, which lie outside the project."""

import gzip
import json
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


def each_file(pattern):
    """Run a test once for each file, as `path`. Without the folder, it is skipped."""
    absent = pytest.mark.skip(reason="../shared is absent")
    paths = sorted(SHARED.glob(pattern)) if SHARED.is_dir() else [pytest.param(None, marks=absent)]
    assert paths, f"../shared holds no {pattern}"
    return pytest.mark.parametrize("path", paths, ids=lambda path: path and path.name)


def solved_cases(path):
    answers = path.with_name(path.name.replace(".bif.", ".answers.json."))
    return json.loads(gzip.decompress(answers.read_bytes()))
