"""Holds a record to the licences and the minimum elements that the policy names."""

from collections.abc import Iterator
from functools import cache, lru_cache

from kit.model import elements
from kit.model.license_rules import LicenseRules
from kit.model.policy import Licenses, Policy
from kit.model.record import Component, Record
from kit.model.summary import LicenseBreach, MissingElement, Unmet
from kit.parsing.jsonio import clipped

_PACKAGES_NAMED = 20
_LONGEST_TEXT = 200
_NO_LICENSE_OF_ITS_OWN = ("file", "operating-system")


def unmet(record: Record, policy: Policy) -> Unmet | None:
    has_rules = policy.licenses.deny or policy.licenses.allow
    # A certain breach comes before a doubt, and a stated licence before a missing one.
    breaches = sorted(
        _breaches(record, _rules(policy.licenses)) if has_rules else (),
        key=lambda breach: (breach.reason == "missing", breach.uncertain, breach.reason),
    )
    missing = [
        MissingElement(element, len(packages), [_label(package) for package in packages[:_PACKAGES_NAMED]])
        for element, packages in elements.lacks(record, elements.required(policy.requirements))
        if record.inventory
    ]
    return Unmet(len(breaches), breaches[:_PACKAGES_NAMED], missing) if breaches or missing else None


@lru_cache(maxsize=4)
def _rules(lists: Licenses) -> LicenseRules:
    return LicenseRules(lists.deny, lists.allow)


def _breaches(record: Record, rules: LicenseRules) -> Iterator[LicenseBreach]:
    breach_of = cache(rules.breach)
    for package in record.packages():
        needs_one = record.inventory and package.type not in _NO_LICENSE_OF_ITS_OWN and package != record.subject
        for stated in package.licenses or ([""] if needs_one else []):
            if breach := breach_of(stated):
                yield LicenseBreach(_label(package), clipped(stated, _LONGEST_TEXT) or None, *breach)


def _label(package: Component) -> str:
    name = package.name or package.purl or package.ref or ""
    return clipped(f"{name}@{package.version}" if package.version else name, _LONGEST_TEXT)
