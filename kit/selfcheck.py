"""Checks the program's own files before any more of them is imported.

A damaged module must be named, not run. So this uses only `os`, `blake3` and `kit.manifest`, which a kit's launcher
has checked, and it words its refusal without the catalogue. A test holds that wording equal to the console's.
"""

import os

from blake3 import blake3

from kit import __version__, manifest

PACKAGE = os.path.dirname(os.path.abspath(__file__))
CONTENTS = "ingest-kit.contents"
"""The manifest of an unpacked payload, at its top."""
EXIT_DAMAGED = 3
DAMAGED = "A file of the kit was changed, removed or added after it was built."
COPY_AGAIN = "Do not use this copy. Install or copy the kit again from its source."
UNPACK_AGAIN = (
    "The file is in the unpacked copy. Run the launcher with `--remove-unpacked`, then run the command again."
)

_PARENT = os.path.dirname(PACKAGE)
_UNPACKED = os.path.dirname(_PARENT)
IS_UNPACKED = os.path.isfile(os.path.join(_UNPACKED, CONTENTS))
IS_CHECKOUT = os.path.isfile(os.path.join(_PARENT, "tools", "seal_wheel.py")) and not os.path.exists(
    os.path.join(PACKAGE, manifest.DATA)
)


class DamageError(Exception):
    def __init__(self, problem: str, name: str) -> None:
        super().__init__(problem, name)
        self.problem, self.name = problem, name


class Sealed:
    """The files that `files` maps to paths, found to match the manifest `name` among them."""

    def __init__(self, files: dict[str, str], name: str) -> None:
        if name not in files:
            raise DamageError("missing", name)
        if not os.path.isfile(files[name]) or not os.access(files[name], os.R_OK):
            raise DamageError(manifest.UNREADABLE, name)
        with open(files[name], "rb") as file:
            self.listing = file.read()
        if not (parsed := manifest.parse(self.listing)):
            raise DamageError("changed", name)
        expected, self.facts = parsed
        if strange := sorted(expected.keys() ^ (files.keys() - {name})):
            raise DamageError("missing" if strange[0] in expected else "added", strange[0])
        for listed, digest in manifest.hash_files({listed: files[listed] for listed in expected}).items():
            if digest != expected[listed]:
                raise DamageError(digest if digest == manifest.UNREADABLE else "changed", listed)


_checked: list[Sealed] = []


def check_program() -> Sealed:
    """Hold an unpacked payload or an installed package to its manifest, once in a process."""
    if not _checked:
        folder, name = (_UNPACKED, CONTENTS) if IS_UNPACKED else (PACKAGE, manifest.MANIFEST)
        _checked.append(Sealed(manifest.files_under(folder, everything=IS_UNPACKED), name))
    return _checked[0]


def wants_json(arguments: list[str]) -> bool:
    return "--json" in arguments or os.environ.get("INGEST_KIT_JSON", "").lower() in (
        "1",
        "true",
        "t",
        "yes",
        "y",
        "on",
    )


def refusal(code: str, category: str, kind: str, message: str, remedy: str, **details: str) -> tuple[str, str]:
    """A failure at kit verification, as text and as a JSON line. No value may need escaping."""
    trace, stage = f"b3:{blake3(code.encode()).hexdigest()[:32]}", "kit_verification"
    facts = "".join(f"  {key}: {value}\n" for key, value in sorted(details.items()))
    members = ",".join(f'"{key}":"{value}"' for key, value in sorted(details.items()))
    return (
        f"{code} {category}: {message}\n{facts}  Next: {remedy}\n  Trace ID {trace}, stage {stage}\n",
        f'{{"error":{{"code":"{code}","category":"{category}","kind":"{kind}","message":"{message}",'
        f'"remedy":"{remedy}","retryable":false,"details":{{{members}}},"errors":[],"diagnostics":{{"mode":"offline",'
        f'"kitVersion":"{__version__}","kitHash":null,"trustRootHash":null,"policyHash":null,"asOf":null,'
        f'"inputHash":null,"traceId":"{trace}","stage":"{stage}","context":{{}},'
        f'"errorChain":[{{"stage":"{stage}","error":"{category}","path":null}}]}}}}}}\n',
    )


def refuse(damage: DamageError, arguments: list[str]) -> int:
    """Report damage, and give the exit status."""
    name = "".join(letter if letter.isprintable() and letter not in '"\\' else "?" for letter in damage.name)
    remedy = UNPACK_AGAIN if IS_UNPACKED else COPY_AGAIN
    text, json = refusal("E2007", "hash_mismatch", "authentication", DAMAGED, remedy, file=name, problem=damage.problem)
    os.write(*((1, json.encode()) if wants_json(arguments) else (2, text.encode())))
    return EXIT_DAMAGED
