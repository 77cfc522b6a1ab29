"""Which bytes the store refuses, replayed from the history."""

from collections.abc import Iterable

from kit.model.decisions import Decision, Readmit, Remove, RemovedDocument


class Removals:
    """False if nothing was ever removed."""

    def __init__(self, decisions: Iterable[tuple[int, Decision]]) -> None:
        self.erased_verdicts: set[int] = set()
        self.first_runs: dict[str, int] = {}
        self._standing: dict[str, tuple[int, RemovedDocument]] = {}
        for number, decision in decisions:
            if isinstance(decision, Remove):
                self.erased_verdicts.update(decision.verdicts)
                self.first_runs |= {document.input_hash: document.first_run for document in decision.documents}
                self._standing |= {document.input_hash: (number, document) for document in decision.documents}
            elif isinstance(decision, Readmit):
                self._standing.pop(decision.input_hash, None)

    def __bool__(self) -> bool:
        return bool(self.erased_verdicts)

    def in_force(self) -> dict[str, int]:
        """The entry that removed each input hash."""
        return {input_hash: number for input_hash, (number, _) in self._standing.items()}

    def copies_in_force(self) -> dict[str, int]:
        """The same for their erased side files: an attestation is a document too, if it arrives alone."""
        return {side: number for number, document in self._standing.values() for side in document.side_files}
