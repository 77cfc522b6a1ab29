"""Feeds damaged input to our parsers under atheris, and stops at the first E4999 or hang.

    pip install atheris
    python -m tools.fuzz SEEDS [--target NAME] [--trust-root DIR] [--strict] -max_total_time=600 -timeout=20

Each folder under SEEDS is one delivery. A trial takes a file of one, changes its bytes or one of its values, and
judges it with its neighbours. Options with a single dash go to libFuzzer.

    documents   SBOMs, reports, spreadsheets and side files, through the pipeline
    csaf        the same, and the advisory is then matched against packages
    feeds       OSV, KEV, EPSS, NVD and CVE 5 files, which are then matched
    versions    a version to a line, in every ecosystem's order
    ranges      a range, as `--version`, `vers:` or CSAF's prose
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["kit"]):
    import pkgutil
    from importlib import import_module

    import kit

    for found in pkgutil.walk_packages(kit.__path__, "kit."):
        if found.name.startswith(("kit.advisories", "kit.formats", "kit.trust", "kit.sources")):
            import_module(found.name)
    from kit.model.policy import Policy
    from tools import fuzz_targets

LARGEST_SEED = 40_000


def deliveries(top: Path) -> list[tuple[str, dict[str, bytes]]]:
    """Each small file, with the neighbours that may be its document or side files."""
    files = sorted(path for path in top.rglob("*") if path.is_file() and path.stat().st_size <= LARGEST_SEED)
    siblings = {path: [other for other in files if other.parent == path.parent] for path in files}
    return [
        (path.name, {other.name: other.read_bytes() for other in (group if len(group) < 6 else [path])})
        for path, group in siblings.items()
    ]


def _mutated(data: bytes) -> bytes:
    return bytes(atheris.Mutate(data, len(data) * 4 + 16))


def mutate(trial: bytes, max_size: int, seed: int) -> bytes:
    """A trial is two bytes that choose the delivery, then the file."""
    draw, choice, data = random.Random(seed), trial[:2], trial[2:]
    try:
        changed = fuzz_targets.with_one_value_changed(data, draw, _mutated) if draw.random() < 0.6 else None
    except (ValueError, IndexError, RecursionError):
        changed = None
    return (choice + (changed or atheris.Mutate(data, max_size)))[:max_size]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("seeds", type=Path)
    parser.add_argument("--trust-root", type=Path, default=Path("trust-roots/demo"))
    parser.add_argument("--target", choices=fuzz_targets.TARGETS, default="documents")
    parser.add_argument("--strict", action="store_true")
    options, for_libfuzzer = parser.parse_known_args()
    rules, cases = fuzz_targets.rules_of(options.trust_root, Policy(strict=options.strict)), deliveries(options.seeds)

    def judge(trial: bytes) -> None:
        name, files = cases[int.from_bytes(trial[:2]) % len(cases)]
        fuzz_targets.TARGETS[options.target](name, files | {name: trial[2:]}, rules)

    with tempfile.TemporaryDirectory() as corpus:
        for number, (name, files) in enumerate(cases):
            Path(corpus, str(number)).write_bytes(number.to_bytes(2) + files[name])
        arguments = [sys.argv[0], corpus, f"-max_len={2 * LARGEST_SEED}", *for_libfuzzer]
        atheris.Setup(arguments, judge, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
