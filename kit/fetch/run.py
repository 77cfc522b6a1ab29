"""`feed fetch`: brings a folder up to date, one whole file at a time, and lists its checksums."""

import hashlib
import tempfile
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO, Literal
from urllib.parse import urlsplit

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during, file_errors, shown_path
from kit.errors.retries import with_retries
from kit.export.output import write_all
from kit.fetch.client import Client, Edition
from kit.fetch.publishers import Published
from kit.hashing import trace_id
from kit.model.policy import Policy
from kit.model.progress import Advance
from kit.model.verdict import ErrorLine, Failure, Output
from kit.parsing.limits import MIB
from kit.sources.feed_files import EDITIONS
from kit.sources.feed_records import Splitter

SUMS = "SHA256SUMS"


class FetchedFile(Output):
    file: str
    status: Literal["downloaded", "unchanged", "absent", "failed"]
    sha256: str | None = None
    error: Failure | None = None


class FetchSummary(Output):
    downloaded: int
    unchanged: int
    absent: int
    failed: int


class FetchSummaryLine(Output):
    summary: FetchSummary


SCHEMAS = {"feed-fetch-output": (FetchedFile, FetchSummaryLine, ErrorLine)}


class Fetch:
    def __init__(self, folder: Path, store: Path, client: Client, policy: Policy) -> None:
        self._folder, self._store, self._client, self._policy = folder, store, client, policy
        self._unreachable: dict[str, KitError] = {}
        """Once a host has used up one file's retries, its other files do not wait too."""
        with file_errors(shown_path(folder), writing=True):
            folder.mkdir(parents=True, exist_ok=True)
            lines = (folder / EDITIONS).read_bytes().splitlines() if (folder / EDITIONS).exists() else []
        rows = (line.decode(errors="replace").split("\t") for line in lines)
        self._held = {row[0]: (row[1], Edition(*row[2:])) for row in rows if len(row) == 5}

    def run(
        self, files: Sequence[Published], describe: Callable[[KitError], Failure], advance: Advance
    ) -> list[FetchedFile]:
        lines = []
        for file in files:
            try:
                with during(Stage.READ):
                    lines.append(self._fetched(file))
            except KitError as error:
                if error.code is Code.NOT_FOUND and not (file.is_required or (self._folder / file.path).exists()):
                    lines.append(FetchedFile(file.path, "absent"))
                else:
                    lines.append(FetchedFile(file.path, "failed", error=describe(error)))
            advance(1)
        if all(line.status == "absent" for line in lines):
            remedy = "Check `--mirror`. It must have the folders `osv`, `kev`, `epss` or `nvd`, as this command writes."
            raise KitError(Code.NOT_FOUND, "The server has none of the feeds.", remedy=remedy)
        self._write_lists()
        return lines

    def _fetched(self, file: Published) -> FetchedFile:
        host = urlsplit(file.url).netloc
        if host in self._unreachable:
            raise self._unreachable[host]
        try:
            return with_retries(partial(self._attempt, file), self._policy.retries, trace_id(None, file.path))
        except KitError as error:
            if error.code in (Code.NETWORK_ERROR, Code.NETWORK_TIMEOUT) and not error.details:
                self._unreachable[host] = error
            raise

    def _attempt(self, file: Published) -> FetchedFile:
        path, address = self._folder / file.path, trace_id(None, file.url)
        present, (held_address, known) = _sha256(path), self._held.get(file.path, (None, None))
        known = known if known and (held_address, known.sha256) == (address, present) else None
        # The download has no name until it is whole, so not even a killed run leaves a part of it.
        with file_errors(file.path, writing=True), tempfile.TemporaryFile(dir=self._folder) as body:
            if not (edition := self._client.download(file.url, known, body)):
                return FetchedFile(file.path, "unchanged", present)
            if edition.sha256 != present:
                self._check(file, body)
                path.parent.mkdir(parents=True, exist_ok=True)
                body.seek(0)
                write_all({path: iter(partial(body.read, MIB), b"")}, self._store)
        self._held[file.path] = address, edition
        self._write_lists()
        return FetchedFile(file.path, "unchanged" if edition.sha256 == present else "downloaded", edition.sha256)

    def _check(self, file: Published, body: IO[bytes]) -> None:
        """A login page answers with 200 too, and a body without a length may end early."""
        splitter = Splitter(body.tell(), self._policy.limits)
        body.seek(0)
        kind, is_zip = splitter.content(file.path, body)
        if kind != file.kind:
            message, remedy = (
                "The server sent something else than the feed.",
                "Check the mirror, and any proxy's login.",
            )
            raise KitError(Code.FORMAT_UNKNOWN, message, remedy=remedy)
        if not is_zip:
            body.seek(0)
            deque(splitter.records(file.path, body, file.kind), maxlen=0)

    def _write_lists(self) -> None:
        """One that is as it was is left alone, and so is its signature."""
        held = [(path, *rest) for path, rest in sorted(self._held.items()) if (self._folder / path).is_file()]
        texts = {
            SUMS: "".join(f"{edition.sha256}  {path}\n" for path, _, edition in held),
            EDITIONS: "".join("\t".join((path, address, *edition)) + "\n" for path, address, edition in held),
        }
        for name, text in texts.items():
            if held and _sha256(self._folder / name) != hashlib.sha256(text.encode()).hexdigest():
                write_all({self._folder / name: [text.encode()]}, self._store)


def _sha256(path: Path) -> str | None:
    with file_errors(shown_path(path)):
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
