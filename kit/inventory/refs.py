"""What a REF stands for: a file's name, a product as `NAME` or `NAME@VERSION`, or an ID."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, printable_name
from kit.hashing import digits_of
from kit.inventory.arrivals import best
from kit.inventory.products import ProductFile, Products, newest_first
from kit.inventory.view import View
from kit.model.names import plain
from kit.store.arrivals import StoredArrival

_LISTED = 20
_PRINTED_ID = 12


class Referent(NamedTuple):
    files: list[ProductFile]
    """The accepted ones, retired and superseded ones included."""
    arrivals: list[StoredArrival]
    """If it is a file's name or an ID: every arrival that fits, whatever its verdict."""
    is_whole_product: bool = False


def resolve(view: View, products: Products, ref: str) -> Referent:
    """Never nothing: that would read as an empty answer."""
    ref = ref.encode(errors="surrogateescape").decode(errors="backslashreplace")  # As such a file's name is stored.
    text = ref.strip()
    spellings = dict.fromkeys([ref, text, text.replace("\\", "/").removeprefix("./")])
    named = view.read(lambda db: db.arrivals.under_names(spellings))
    # Suppliers choose names, so no reading may shut out another.
    readings = [(version, _of_product(view, products, name, version)) for name, version in _readings(text)]
    of_products = [file for _, files in readings for file in files]
    if (digits := digits_of(text)) and (len(digits) >= _PRINTED_ID or not (named or of_products)):
        try:
            named = [*named, *view.read(lambda db: db.arrivals.with_id(text))]
        except KitError as error:
            if error.code is not Code.NOT_FOUND or not (named or of_products):
                raise
    if not (named or of_products):
        remedy = "Give an ID or a file as `ingest-kit list` shows them, or a product from `ingest-kit product list`."
        message = "No stored document, file or product has this name or ID."
        raise KitError(Code.NOT_FOUND, message, remedy=remedy, stage=Stage.STORE, ref=printable_name(ref)[:500])
    is_whole_product = not named and not any(version and files for version, files in readings)
    return Referent(list(dict.fromkeys([*products.of_arrivals(named), *of_products])), named, is_whole_product)


def accepted_files(view: View, products: Products, ref: str) -> list[ProductFile]:
    files, arrivals, _ = resolve(view, products, ref)
    if not files:
        raise KitError(
            Code.NOT_FOUND,
            "The document is not accepted, so it has no record.",
            remedy="`ingest-kit list --rejected` shows why.",
            stage=Stage.STORE,
            rejectedAs=sorted({arrival.code or "skipped" for arrival in arrivals}),
        )
    return files


def one_document(files: list[ProductFile]) -> ProductFile:
    """Of several that fit, those that answers leave out do not count."""
    current = [file for file in files if file.is_current] or [file for file in files if not file.superseded_by] or files
    if len({file.arrival.input_hash for file in current}) > 1:
        raise several(f"{file.arrival.trace_id} {file.release} {file.arrival.input}" for file in current)
    chosen = best(file.arrival for file in current)
    return next(file for file in current if file.arrival is chosen)


def several(matches: Iterable[str], message: str = "Several documents fit, and one is needed.") -> KitError:
    listed = sorted(set(matches))
    more = [f"and {len(listed) - _LISTED:,} more"] if len(listed) > _LISTED else []
    remedy = "Give one of them by its ID, or as NAME@VERSION."
    return KitError(Code.USAGE_INVALID, message, remedy=remedy, matches=[*listed[:_LISTED], *more])


def _readings(text: str) -> Iterator[tuple[str, str | None]]:
    """A name may hold an @ or a space itself."""
    if text:
        yield text, None
    for joint in "@ ":
        name, _, version = text.rpartition(joint)
        if name.strip() and version:
            yield name.strip(), version


def _of_product(view: View, products: Products, name: str, version: str | None) -> list[ProductFile]:
    """The exact name if a product has it. Otherwise letter case does not count, and the group may be left out.

    An exact name that nobody signed for does not shut out the signed products that the other spellings fit.
    """
    files = products.files(name)
    if not any(file.signers for file in files):
        stated = view.read(lambda db: db.documents.products_called(name))
        given = [other for other in products.decisions.given_names() if plain(other) == plain(name)]
        names = sorted({*map(products.decisions.current_name, stated), *given})
        if files:  # A name that a product has given up belongs to the one that has it now.
            names = [other for other in names if f"/{plain(other)}".endswith(f"/{plain(name)}")]
        others = (products.files(other) for other in names if other != name)
        files = files + [file for some in others if not files or any(one.signers for one in some) for file in some]
    return [file for file in files if version in (None, file.release.version)]


def _of_one_signer(ordered: list[ProductFile]) -> list[ProductFile]:
    """Its releases and the unsigned ones before them, so that no other file under the name takes their place."""
    lines = {}
    for signer in sorted({signer for file in ordered for signer in file.signers}):
        newest = next(file for file in ordered if signer in file.signers)
        own = [file for file in ordered if signer in file.signers]
        unsigned = [file for file in ordered[ordered.index(newest) :] if not file.signers]
        for line in own, newest_first([*own, *unsigned]):
            if len({file.release.version for file in line}) > 1:
                lines[newest] = line
                break
    if len(lines) > 1:
        raise several((f"{file.arrival.trace_id} {file.release}" for file in lines), "Several signers have releases.")
    return next(iter(lines.values()), [])


def two_newest(files: list[ProductFile]) -> tuple[ProductFile, ProductFile]:
    """Of a product's two newest releases, the older first: an SBOM of each, or else two reports of one kind."""
    if len(names := {file.release.product for file in files}) > 1:
        raise several(names, "Several products fit.")
    ordered = newest_first([file for file in files if not file.superseded_by and file.kind != "vex"])
    ordered = _of_one_signer(ordered) or ordered
    versions = list(dict.fromkeys(file.release.version for file in ordered))[:2]
    if len(versions) < 2:
        remedy = "Name two documents. `ingest-kit product list --all` shows them."
        raise KitError(Code.USAGE_INVALID, "There are no two releases to compare.", remedy=remedy)
    sides = [[file for file in ordered if file.release.version == version] for version in reversed(versions)]
    shared = sorted(
        {file.kind for file in sides[0]} & {file.kind for file in sides[1]}, key=lambda kind: (kind != "sbom", kind)
    )
    older, newer = (one_document([file for file in side if not shared or file.kind == shared[0]]) for side in sides)
    return older, newer
