"""Turns a stored document into the files of an export, and writes them."""

import os
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, shown_path
from kit.export import original, output
from kit.export.states import as_it_stands
from kit.hashing import Hash, b3
from kit.inventory import documents
from kit.inventory.view import View
from kit.model.arrival import Arrival
from kit.model.verdict import Output
from kit.store.arrivals import StoredArrival
from kit.store.database import Store

_WRITERS = {"cyclonedx-json": "cyclonedx", "spdx-json": "spdx", "csv": "table"}


class ExportedFile(Output):
    name: str
    size: int
    hash: Hash
    content: bytes | None = None
    """Without `--output`: the file itself."""


class Exported(Output):
    input_hash: Hash
    format: str
    files: list[ExportedFile]
    """The document, then its side files."""


def export(
    store: Store,
    arrival: StoredArrival,
    format_name: str,
    destination: str | None,
    notify: Callable[[str], None],
    trust_unsigned_vex: bool,
) -> Exported:
    target, names_folder = Path(destination) if destination else None, str(destination).endswith(("/", os.sep))
    if target and names_folder and format_name != "original":
        raise KitError(Code.USAGE_INVALID, "A folder was named where a file is needed.", file=shown_path(target))
    input_hash = arrival.input_hash
    if format_name == "original":
        files = _original_files(store.read(lambda db: documents.original(db, input_hash)), target, names_folder)
    else:
        record, states = as_it_stands(View(store), arrival, trust_unsigned_vex)
        render: Callable[..., bytes] = import_module(f"kit.export.{_WRITERS[format_name]}").render
        content = render(record, input_hash) if format_name == "spdx-json" else render(record, input_hash, states)
        files = {target or Path("-"): content}
        if format_name == "spdx-json" and record.findings:
            notify("SPDX 2.3 cannot hold findings. The other formats keep them.")
    if target:
        output.write_all({path: [data] for path, data in files.items()}, store.path)
    listed = [ExportedFile(shown_path(p), len(data), b3(data), None if target else data) for p, data in files.items()]
    return Exported(input_hash, format_name, listed)


def _original_files(arrival: Arrival, target: Path | None, names_folder: bool) -> dict[Path, bytes]:
    if target and not names_folder and not os.path.isdir(target):
        if os.path.exists(target) and not os.path.isfile(target):  # Nothing lies beside a pipe or a device.
            return {target: arrival.data}
        files = {target.with_name(name): data for name, data in original.beside(arrival, target.name).items()}
        for path, data in files.items():
            if path != target and (not path.name.startswith(target.name + ".") or path.is_symlink()):
                output.refuse_other_content(path, data)
        return files
    files = {(target or Path()) / name: data for name, data in original.in_folder(arrival).items()}
    if target:
        for path, data in files.items():
            output.refuse_other_content(path, data)
        with file_errors(shown_path(target), writing=True):
            for path in files:
                path.parent.mkdir(parents=True, exist_ok=True)
    return files
