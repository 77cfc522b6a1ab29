"""Who signed a document and what they may speak for, by the newest trust root that the store has seen."""

from kit.inventory.view import View
from kit.model.verdict import Party, Provenance
from kit.trust import scopes


class Signers:
    def __init__(self, view: View) -> None:
        self._grants = view.read(lambda db: db.settings.grants())

    def parties(self, provenance: Provenance) -> frozenset[Party]:
        """Empty for an unsigned document."""
        return frozenset(signer.party(self._grants) for signer in provenance.signers)

    def granted(self, provenance: Provenance, path: str) -> frozenset[Party]:
        """Those whose `--scope` or `--vex-for` matches the path."""
        grants = ((signer, signer.grant(self._grants)) for signer in provenance.signers)
        return frozenset(
            signer.party(self._grants)
            for signer, grant in grants
            if scopes.matching((*grant.scopes, *grant.vex_for), path)
        )
