"""A site: one store, with the trust root and the policy that it is filled under."""

from kit.api.feeding import Feeding
from kit.api.outputs import Outputs
from kit.api.quality import Grading
from kit.api.removing import Removing
from kit.api.triage import Triaging
from kit.errors.catalogue import Code
from kit.errors.exception import KitError

__all__ = ["Code", "KitError", "Site"]


class Site(Feeding, Removing, Triaging, Grading, Outputs):
    """What `kit.open` gives. Methods are named like the commands, print nothing, and raise `KitError`."""
