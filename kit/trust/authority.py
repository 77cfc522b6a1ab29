"""Whom a run trusts, and at what date."""

from datetime import datetime
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from kit.model.policy import Policy
from kit.parsing.dates import CLOCK_SLACK, rfc3339
from kit.trust.keyring import Keyring
from kit.trust.root import TrustRoot


class Authority(Struct, frozen=True, dict=True):
    """For one run, or one thread of the service: its keyring remembers what it has verified."""

    root: TrustRoot
    policy: Policy
    as_of: datetime
    clock: datetime | None
    """The host's time if `as_of` was not given. It can only refuse."""

    @property
    def latest_start(self) -> str:
        """What begins after this lies in the future. Suppliers sign after the root was made, so the clock counts."""
        end_of_day = self.as_of.replace(hour=23, minute=59, second=59)
        return rfc3339(max(end_of_day, self.clock + CLOCK_SLACK) if self.clock else end_of_day)

    @cached_property
    def keyring(self) -> Keyring:
        """No field, so a copy or a spawned worker builds its own."""
        return Keyring(self.root, self.policy.limits, self.as_of, self.latest_start)

    def at(self, as_of: datetime, clock: datetime | None) -> "Authority":
        """For the service's next request. It takes the keyring over, which knows the keys that suppliers last used."""
        later, keyring = replace(self, as_of=as_of, clock=clock), self.keyring
        keyring.as_of, keyring.latest_start = as_of, later.latest_start
        vars(later)["keyring"] = keyring
        return later
