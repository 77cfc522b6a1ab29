"""Runs the suites beside their peers, and prints ratios."""

import argparse
import multiprocessing
import pkgutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from types import ModuleType

import bench
from bench.harness import Bench


def main() -> None:
    modules = (
        import_module(f"bench.{found.name}") for found in pkgutil.iter_modules(bench.__path__) if "__" not in found.name
    )
    suites = {module.__name__.removeprefix("bench."): module for module in modules if hasattr(module, "rows")}
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)}; default: all, or fleet with --input")
    parser.add_argument("--input", type=Path, help="time this directory of SBOMs, not a generated fleet")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1, help="shrink the generated inputs for a quick look")
    parser.add_argument("--work", type=Path, help="keep generated inputs here, and use them again")
    options = parser.parse_args()
    if unknown := set(options.suites) - suites.keys():
        parser.error(f"no such suite: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        context = Bench(options.work or Path(scratch), Path(scratch), options.input, options.seed, options.scale)
        for name in options.suites or (["fleet"] if options.input else suites):
            print(f"\n{name}: {suites[name].__doc__.splitlines()[0]}", flush=True)
            # A command's peak memory counts that of the process which starts it, so no suite inherits another's.
            process = multiprocessing.get_context("fork").Process(target=_print_rows, args=(suites[name], context))
            process.start()
            process.join()
            if process.exitcode:
                sys.exit(1)


def _print_rows(suite: ModuleType, context: Bench) -> None:
    for row in suite.rows(context):
        print(f"  {row}", flush=True)


main()
