"""What a trust root allows each of its keys. A store keeps this, since a question is asked without the root."""

from msgspec import Struct


class Grant(Struct, frozen=True, rename="camel", omit_defaults=True):
    scopes: tuple[str, ...] = ()
    vex_for: tuple[str, ...] = ()


class Grants(Struct, frozen=True):
    by_id: dict[str, Grant] = {}
    authorities: dict[str, str] = {}
    """The id of each CA by its name, unless several have that name."""
