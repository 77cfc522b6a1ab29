"""A site: one store, with the trust root and the policy that it is filled under."""

from kit.api.deciding import Deciding
from kit.api.feeding import Feeding
from kit.api.outputs import Outputs
from kit.api.quality import Grading
from kit.errors.catalogue import Code
from kit.errors.exception import KitError

__all__ = ["Code", "KitError", "Site"]


class Site(Feeding, Deciding, Grading, Outputs):
    """What `kit.open` gives. Methods are named like the commands, print nothing, and raise `KitError`."""
