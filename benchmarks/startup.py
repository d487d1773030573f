"""Reading files, whole processes, and the compiler."""

import gzip
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Duel, duel, print_duels, print_table
from benchmarks.subjects import standard_files

_AGRUM_QUERY = """
import sys, pyagrum
network = pyagrum.loadBN(sys.argv[1])
engine = getattr(pyagrum, sys.argv[2])(network)
engine.setEvidence(dict([sys.argv[3].split("=")]))
targets = set(sys.argv[4:]) or network.names()
engine.setTargets(targets)
for name in targets:
    print(name, engine.posterior(name).tolist())
"""
_TIME_WARM_UP = """
import time, beliefnet
started = time.perf_counter()
beliefnet.warm_up()
print(time.perf_counter() - started)
"""


def _our_reader(path: str) -> Callable[[None], int]:
    import beliefnet as bn

    return lambda _: len(bn.load(path).graph.edges)


def _agrum_reader(path: str) -> Callable[[None], int]:
    import pyagrum

    return lambda _: pyagrum.loadBN(path).sizeArcs()


def _unzip(path: Path, folder: str) -> Path:
    target = Path(folder, path.stem)
    target.write_bytes(gzip.decompress(path.read_bytes()))
    return target


def read(shared: Path, only: list[str]) -> None:
    def duels(folder: str) -> Iterator[tuple[str, Duel]]:
        for name, zipped in standard_files(shared, only):
            path = _unzip(zipped, folder)
            result = duel(_our_reader, {"pyAgrum": _agrum_reader}, str(path), [None] * 100)
            yield f"{name}, {path.stat().st_size / 1000:,.0f} kB", result

    with TemporaryDirectory() as folder:
        print_duels("Reading a BIF file", duels(folder))


def _python(*arguments: object, cache: str | None = None) -> tuple[float, str]:
    """Seconds for a whole process, and what it printed. `cache` is for compiled code."""
    environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {})
    command = [sys.executable, *map(str, arguments)]
    started = time.perf_counter()
    done = subprocess.run(command, env=environment, check=True, capture_output=True, text=True)
    return time.perf_counter() - started, done.stdout


def _median(*arguments: object, cache: str | None = None) -> float:
    return statistics.median(_python(*arguments, cache=cache)[0] for _ in range(7))


def process(shared: Path, only: list[str]) -> None:
    def rows(folder: str) -> Iterator[tuple[str, str, str]]:
        alarm, munin = (
            _unzip(shared / f"networks/{name}.bif.gz", folder) for name in ("alarm", "munin")
        )
        query = "-m", "beliefnet", "query"
        numpy = _median("-c", "import numpy")
        cold = _median(*query, alarm, "-g", "BP=LOW", cache=folder)
        beside = f"{cold / numpy:.1f} times `import numpy`, {numpy:.2f} s"
        yield "`beliefnet query` on alarm, nothing compiled yet", f"{cold:.2f}", beside
        for title in ("Compiling the kernels, once per install", "Loading the compiled kernels"):
            yield title, f"{float(_python('-c', _TIME_WARM_UP, cache=folder)[1]):.2f}", ""
        finding = "R_APB_FORCE=x5"
        for what, targets in (("one target", ["DIFFN_TYPE"]), ("all marginals", [])):
            agrum = min(
                _median("-c", _AGRUM_QUERY, munin, engine, finding, *targets)
                for engine in ("LazyPropagation", "ShaferShenoyInference")
            )
            ours = _median(*query, munin, *targets, "-g", finding, cache=folder)
            beside = f"{ours / agrum:.1f} times pyAgrum's process, {agrum:.2f} s"
            yield f"`beliefnet query` on munin, {what}", f"{ours:.2f}", beside

    with TemporaryDirectory() as folder:
        print_table("Whole processes", ("What", "Seconds", "Beside"), rows(folder))
