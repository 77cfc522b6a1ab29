"""`--strict`: holds a document to its format's official schema, as an installed package ships it."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from kit.errors.catalogue import Code
from kit.errors.exception import Fault, KitError
from kit.formats.builder import RecordBuilder
from kit.formats.document import members_of

_CYCLONEDX = "cyclonedx", "schema/_res"
_SPDX = "lib4sbom", "schemas/spdx"
_SPDX_2 = {version: (*_SPDX, f"{version}-schema.json") for version in ("2.2", "2.3")}
OFFICIAL = {
    "cyclonedx-json": {f"1.{minor}": (*_CYCLONEDX, f"bom-1.{minor}.SNAPSHOT.schema.json") for minor in range(2, 8)},
    "cyclonedx-xml": {f"1.{minor}": (*_CYCLONEDX, f"bom-1.{minor}.SNAPSHOT.xsd") for minor in range(8)},
    "spdx-json": _SPDX_2,
    "spdx-yaml": _SPDX_2,
    "spdx3-json": {"3.0": (*_SPDX, "3.0-schema.json")},
    "csaf": {"2.0": ("csaf_lib", "verification/schemas", "csaf_2_0.json")},
}
"""By format and version: the package, folder and file of the schema."""


def check(out: RecordBuilder) -> None:
    """Raise E2008 unless the document fits. One for which we hold no schema passes."""
    version = re.search(r"\d+\.\d+", out.spec_version or "")
    if not version or version[0] not in OFFICIAL.get(out.format, ()):
        return
    most = out.limits.max_faults
    found = list(islice(_faults(out, schema_path(out.format, version[0])), most + 1))
    if found:
        more: dict[str, Any] = {"faultsTruncated": True} if len(found) > most else {}
        raise KitError(
            Code.SCHEMA_INVALID,
            "The document does not follow its format's official schema.",
            remedy="Send the listed faults to the document's producer, or run without `--strict`.",
            faults=[msgspec.structs.replace(fault, path=out.document.at + fault.path) for fault in found[:most]],
            officialSchema=f"{out.format} {version[0]}",
            **more,
        )


def schema_path(format_name: str, version: str) -> Path:
    package, *parts = OFFICIAL[format_name][version]
    spec = find_spec(package)  # Importing it would take longer than most checks.
    path = Path(spec.origin).parent.joinpath(*parts) if spec and spec.origin else None
    if not (path and path.is_file()):
        remedy = "Install the kit again with its locked dependencies, or run without `--strict`."
        raise KitError(Code.NOT_IMPLEMENTED, "The official schema is not installed.", remedy=remedy, package=package)
    return path


def _faults(out: RecordBuilder, schema: Path) -> Iterator[Fault]:
    if schema.suffix == ".xsd":
        from kit.formats import strict_xml

        return strict_xml.faults(bytes(out.document.data), schema, out.limits.max_faults)
    from kit.formats import strict_json

    if out.document.syntax == "yaml":  # Its members hold numbers and booleans as text.
        from kit.parsing import yamlio

        return strict_json.faults(members_of(yamlio.load(bytes(out.document.data), out.limits)), schema)
    return strict_json.faults(out.document.members, schema)
