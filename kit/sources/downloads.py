"""Which files a `gh attestation download` is about. Like `gh`, it goes by digest, since files get renamed."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from kit.parsing.envelope import InTotoStatement
from kit.sources import sniff
from kit.sources.sidefiles import digest_in_name

_ALGORITHMS = "sha256", "sha512"
_Digest = tuple[str, str]


class Downloads:
    def __init__(
        self,
        statements: Mapping[str, Sequence[InTotoStatement]],
        documents: Collection[str],
        lists: Collection[str],
        peek: Callable[[str], bytes],
    ) -> None:
        """`statements` are by download. `peek` gives nothing for a file too large to read now: its name must do."""
        self._statements, self._lists = statements, lists
        self._present = {name for name in (*documents, *lists) if name not in statements}
        self._having: defaultdict[tuple[str, _Digest], list[str]] = defaultdict(list)
        """By folder and digest."""
        folders = set(map(_folder, statements))
        algorithms = {digest[0] for name in statements for _, digest in self._subjects(name)}
        for name in sorted(self._present):
            if _folder(name) in folders and (name in lists or sniff.is_document_name(name)) and (data := peek(name)):
                for algorithm in algorithms:
                    self._having[_folder(name), (algorithm, hashlib.new(algorithm, data).hexdigest())].append(name)
        self._attested = {
            file for name in statements for _, digest in self._subjects(name) for file in self._files(name, digest)
        }

    def covered_by(self, download: str) -> list[str]:
        """The files that have a subject's digest. Failing that, the file of its name, which may have been changed."""
        covered, own = set[str](), digest_in_name(download)
        for name, digest in self._subjects(download):
            if files := self._files(download, digest):
                # Verification tells a checksum list's download from its documents' by the digest in the name.
                covered.update(file for file in files if digest == own or file not in self._lists)
            elif name in self._present and name not in self._attested:
                covered.add(name)
        return sorted(covered)

    def missed_by(self, download: str) -> list[str]:
        """The file that it was downloaded for, if that is here under no name."""
        own = digest_in_name(download)
        if own is None or self._files(download, own):
            return []
        names = {name for name, digest in self._subjects(download) if name and digest == own}
        return sorted(names - self._present)

    def _files(self, download: str, digest: _Digest) -> list[str]:
        return self._having.get((_folder(download), digest), [])

    def _subjects(self, download: str) -> Iterator[tuple[str | None, _Digest]]:
        if own := digest_in_name(download):
            yield None, own
        for statement in self._statements[download]:
            for subject in statement.subject:
                name = _folder(download) + subject.file_name if subject.file_name else None
                stated = (algorithm for algorithm in _ALGORITHMS if algorithm in subject.digest)
                yield from ((name, (algorithm, subject.digest[algorithm].lower())) for algorithm in stated)


def _folder(name: str) -> str:
    return name[: name.rfind("/") + 1]
