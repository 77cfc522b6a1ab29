"""A site: one store, with the trust root and the policy that it is filled under."""

from kit.api.intake import Intake
from kit.api.questions import Questions


class Site(Intake, Questions):
    """Methods are named like the commands, print nothing, and raise `KitError`."""
