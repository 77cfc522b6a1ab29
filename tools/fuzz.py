"""Feeds damaged documents and side files to the pipeline under atheris, and stops at the first E4999 or hang.

    pip install atheris
    python -m tools.fuzz SEEDS [--trust-root DIR] [--strict] -max_total_time=600 -timeout=20

Each folder under SEEDS is one delivery. A trial takes a file of one, changes its bytes or one of its values, and
judges it with its neighbours. Options with a single dash go to libFuzzer.
"""

import argparse
import json
import random
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["kit"]):
    import pkgutil
    from importlib import import_module

    import kit

    for found in pkgutil.walk_packages(kit.__path__, "kit."):
        if found.name.startswith(("kit.formats", "kit.trust", "kit.sources")):
            import_module(found.name)
    from kit.errors.catalogue import Code
    from kit.ingest.batch import judge_found
    from kit.ingest.rules import Rules
    from kit.model.policy import Policy
    from kit.model.verdict import Basis
    from kit.sources.memory import found_in
    from kit.store.pending import Blob
    from kit.trust.authority import Authority
    from kit.trust.root import load_root

LARGEST_SEED = 40_000
ODD_VALUES = [
    None,
    True,
    -1,
    2**70,
    1e308,
    "",
    " ",
    "\0",
    "%",
    "pkg:",
    "0001-01-01T00:00:00+23:00",
    [],
    {},
    [[]],
    [None],
]


def deliveries(top: Path) -> list[tuple[str, dict[str, bytes]]]:
    """Each small file, with the neighbours that may be its document or side files."""
    files = sorted(path for path in top.rglob("*") if path.is_file() and path.stat().st_size <= LARGEST_SEED)
    siblings = {path: [other for other in files if other.parent == path.parent] for path in files}
    return [
        (path.name, {other.name: other.read_bytes() for other in (group if len(group) < 6 else [path])})
        for path, group in siblings.items()
    ]


def with_one_value_changed(data: bytes, draw: random.Random) -> bytes:
    """Changed bytes rarely stay JSON, so half of the trials change the tree instead."""
    document = json.loads(data)
    places, pending = [], [document]
    while pending:
        node = pending.pop()
        keys = list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
        places += [(node, key) for key in keys]
        pending += [node[key] for key in keys]
    (node, key), (other, other_key) = draw.choice(places), draw.choice(places)
    match draw.randrange(4):
        case 0:
            del node[key]
        case 1:
            node[key] = json.loads(json.dumps(other[other_key]))
        case 2 if isinstance(node[key], str):
            node[key] = atheris.Mutate(node[key].encode(), len(node[key]) * 4 + 16).decode(errors="ignore")
        case _:
            node[key] = draw.choice(ODD_VALUES)
    return json.dumps(document).encode()


def mutate(trial: bytes, max_size: int, seed: int) -> bytes:
    """A trial is two bytes that choose the delivery, then the file."""
    draw, choice, data = random.Random(seed), trial[:2], trial[2:]
    try:
        changed = with_one_value_changed(data, draw) if draw.random() < 0.6 else None
    except (ValueError, IndexError, RecursionError):
        changed = None
    return (choice + (changed or atheris.Mutate(data, max_size)))[:max_size]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("seeds", type=Path)
    parser.add_argument("--trust-root", type=Path, default=Path("trust-roots/demo"))
    parser.add_argument("--strict", action="store_true")
    options, for_libfuzzer = parser.parse_known_args()
    root, policy, cases = load_root(options.trust_root), Policy(strict=options.strict), deliveries(options.seeds)
    rules = Rules(Basis(), Authority(root, policy, datetime.fromisoformat(root.date), None))

    def judge(trial: bytes) -> None:
        name, files = cases[int.from_bytes(trial[:2]) % len(cases)]
        for item in found_in(files | {name: trial[2:]}, policy):
            error = judge_found(item, rules, Blob.of).verdict.error
            if error and error.code is Code.INTERNAL_UNEXPECTED:
                raise AssertionError(name, error.details)

    with tempfile.TemporaryDirectory() as corpus:
        for number, (name, files) in enumerate(cases):
            Path(corpus, str(number)).write_bytes(number.to_bytes(2) + files[name])
        arguments = [sys.argv[0], corpus, f"-max_len={2 * LARGEST_SEED}", *for_libfuzzer]
        atheris.Setup(arguments, judge, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
