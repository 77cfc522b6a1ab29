"""Holding SBOMs to the minimum elements."""

from typing import TYPE_CHECKING

from kit.api.calls import public
from kit.api.questions import Questions
from kit.model.policy import Standard

if TYPE_CHECKING:
    from kit.inventory.quality import QualityReport


class Grading(Questions):
    @public
    def quality(self, *refs: str, standard: Standard | None = None, all: bool = False) -> "QualityReport":
        """What each SBOM lacks of NTIA's and CISA's minimum elements, or of one `standard`."""
        from kit.inventory.quality import ALL_STANDARDS, survey

        with self.view() as view:
            return survey(view, refs, [standard] if standard else ALL_STANDARDS, everything=all)
