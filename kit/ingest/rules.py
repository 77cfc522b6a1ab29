"""What a run judges by."""

from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from kit.model.policy import Policy
from kit.model.verdict import Basis
from kit.parsing.dates import rfc3339, start_of_day
from kit.trust.authority import Authority


class Rules(Struct, frozen=True):
    """Everything besides the input that a verdict depends on."""

    basis: Basis
    authority: Authority
    follows_today: bool = False
    """The date was given as `today`, so a service moves it on."""

    @property
    def reader(self) -> str:
        """Names all that reading a document depends on."""
        return f"{self.basis.kit_hash} {self.basis.policy_hash}"

    def under(self, policy: Policy) -> "Rules":
        basis = replace(self.basis, policy_hash=policy.hash())
        return replace(self, basis=basis, authority=replace(self.authority, policy=policy))

    def at(self, now: datetime) -> "Rules":
        """The same rules for a later request to the service."""
        if self.follows_today:
            today = start_of_day(now)
            return Rules(replace(self.basis, as_of=rfc3339(today)), self.authority.at(today, None), True)
        return replace(self, authority=self.authority.at(self.authority.as_of, now)) if self.authority.clock else self
