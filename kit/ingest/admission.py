"""What the store remembers of trust roots: the newest version of the site's, so that older media cannot undo it."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage
from kit.parsing import jsonio
from kit.store.tables import Tables
from kit.trust.root import TrustRoot, grants_of


class Remembered(Struct, frozen=True):
    lineage: tuple[str, ...]


def admit_root(db: Tables, root: TrustRoot) -> None:
    """Run inside `Store.write` before anything is judged into the store. Raises if the root may not be used with it."""
    seen = remembered(db)
    if trusts_nobody(root) and (seen or (not db.settings.get("trust_root") and db.arrivals.any_verified())):
        raise forgotten_root()
    if root.lineage[: len(seen)] != seen:
        raise _conflict(root, seen)
    if root.content.purpose == "site" and root.lineage != seen:
        remember(db, root)
    elif root.content.entries and not (
        db.settings.get("grants_root") == root.hash.encode() and db.settings.get("root_seal")
    ):
        _remember_grants(db, root)


def trusts_nobody(root: TrustRoot) -> bool:
    """Whether it is the root that a command gets when `--trust-root` is forgotten."""
    return root.content.purpose == "default" and not root.content.entries


def forgotten_root() -> KitError:
    return KitError(
        Code.STATE_CONFLICT,
        "The store was filled under a trust root, and the kit's own trusts nobody.",
        remedy="Name that trust root with `--trust-root DIR`, or another store with `--store FILE`.",
        stage=Stage.TRUST_ROOT,
    )


def remembered(db: Tables) -> tuple[str, ...]:
    """The hash of each version of the site's root, as far as the store has seen them."""
    value = db.settings.get("trust_root")
    try:
        return msgspec.json.decode(value, type=Remembered).lineage if value else ()
    except ValueError:
        remedy = "Name the site's trust root anew with `ingest-kit trust reset`."
        message = "What the store remembers of the trust root is damaged."
        raise KitError(Code.STORAGE_FAILED, message, remedy=remedy, stage=Stage.STORE) from None


def remember(db: Tables, root: TrustRoot) -> None:
    db.settings.set("trust_root", jsonio.encode(Remembered(root.lineage if root.content.purpose == "site" else ())))
    _remember_grants(db, root)


def _remember_grants(db: Tables, root: TrustRoot) -> None:
    db.settings.set("grants", jsonio.encode(grants_of(root)))
    db.settings.set("grants_root", root.hash.encode())
    keys = tuple(entry for entry in root.content.entries if entry.kind != "crl")
    db.settings.set("keys", jsonio.encode(TrustRoot(replace(root.content, entries=keys), root.lineage)))
    db.settings.set("root_seal", db.settings.root_seal())


def newest_keys(db: Tables, given: TrustRoot) -> TrustRoot:
    """To tell whose a signature is, never to trust it: the store's copy is unsigned and has no revocation lists."""
    try:
        kept = msgspec.json.decode(db.settings.get("keys") or b"", type=TrustRoot)
    except ValueError:
        return given
    return given if kept.hash in given.lineage or not kept.content.entries else kept


def _conflict(root: TrustRoot, seen: tuple[str, ...]) -> KitError:
    if seen[: len(root.lineage)] == root.lineage:
        message = "The trust root is older than one that this store has seen, so it may lack a revocation."
    else:
        message = "The trust root does not descend from the one that this store has seen."
    return KitError(
        Code.STATE_CONFLICT,
        message,
        remedy="Use the newest trust root. To start anew on purpose, run `ingest-kit trust reset DIR --store FILE`.",
        stage=Stage.TRUST_ROOT,
        version=len(root.lineage),
        storeVersion=len(seen),
        storeTrustRootHash=seen[-1],
    )
