"""Turns what the operator names into decisions: retiring, restoring, renaming and dismissing."""

import sys
from collections import defaultdict
from collections.abc import Sequence

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.hashing import PREFIX, digits_of
from kit.inventory import refs
from kit.inventory.gaps import gap_of, open_gaps
from kit.inventory.products import UNSIGNED, ProductFile, Products, is_real
from kit.inventory.view import View
from kit.model.decisions import (
    Dismiss,
    DismissedGap,
    NamedDocument,
    Release,
    Rename,
    Restore,
    Retire,
    RetiredRelease,
    stated_text,
)


def retire(view: View, named: Sequence[str], *, older: bool) -> Retire:
    products, by_release = Products(view), defaultdict[Release, list[ProductFile]](list)
    for file in _files(view, products, named):
        if not file.retired and (file.newer_release or not older):
            by_release[file.release].append(file)
    if not by_release:
        message = "No older release is left to retire." if older else "It is retired already."
        raise _nothing_to_do(message, "`ingest-kit product list --all` shows each release's state.")
    return Retire(tuple(_retired(release, files) for release, files in by_release.items()))


def restore(view: View, named: Sequence[str]) -> Restore:
    if not (releases := dict.fromkeys(file.release for file in _files(view, Products(view), named) if file.retired)):
        raise _nothing_to_do("It is not retired.", "`ingest-kit product list --all` shows what is.")
    return Restore(tuple(releases))


def rename(view: View, ref: str, name: str) -> Rename:
    """Joining a release to a retired one would hide it, which is a decision of its own."""
    before, after = Products(view), Products(view)
    decision = _renaming(view, before, ref, stated_text(name, "NAME"))
    after.decisions.apply(sys.maxsize, decision)
    joined = after.files(decision.to.product)
    if hidden := [file for file in joined if file.retired and not before.of(file.arrival, file.summary).retired]:
        message = "Under the new name, a release that is in the answers would be one that is retired."
        remedy = "First restore the retired one, or retire the other too."
        raise KitError(Code.USAGE_INVALID, message, remedy=remedy, matches=sorted({str(f.release) for f in hidden}))
    return decision


def _renaming(view: View, products: Products, ref: str, name: str) -> Rename:
    product, _, version = name.rpartition("@") if "@" in name[1:] else (name, "", "")
    to, files = Release(product.strip(), version.strip() or None), refs.accepted_files(view, products, ref)
    if len(named := {file.release.product for file in files}) > 1 or (
        to.version and len({f.release for f in files}) > 1
    ):
        raise refs.several((str(file.release) for file in files), "Several releases fit, and would become one.")
    if refs.resolve(view, products, ref).is_whole_product and not to.version:
        return Rename(to, product=named.pop())
    if len({file.arrival.input_hash for file in files if not file.summary.release}) > 1:
        # Different suppliers' files of one name must not become one product by a slip.
        raise refs.several(f"{file.arrival.trace_id} {file.arrival.input}" for file in files)
    return Rename(to, documents=tuple(NamedDocument(file.arrival.input, file.arrival.input_hash) for file in files))


def dismiss(view: View, named: Sequence[str], reason: str) -> Dismiss:
    products, reason, chosen = Products(view), stated_text(reason, "--reason"), list[DismissedGap]()
    gaps = view.read(lambda db: open_gaps(db, products.decisions))
    for ref in named:
        start = PREFIX + (digits_of(ref) or "-")
        if runs := [
            gap.identity
            for gap in gaps
            if gap.kind == "unfinished" and len(start) > 10 and gap.trace_id.startswith(start)
        ]:
            chosen += runs
            continue
        files, arrivals, _ = refs.resolve(view, products, ref)
        meant = {(arrival.input, arrival.trace_id) for arrival in (*arrivals, *(file.arrival for file in files))}
        # What no feed can check is a gap only for a question about vulnerabilities, and any SBOM may have some.
        unchecked = [gap_of("unchecked", file.arrival).identity for file in files if file.summary.inventory]
        fitting = [gap.identity for gap in gaps if (gap.input, gap.trace_id) in meant]
        if not (fitting := fitting or [gap for gap in unchecked if gap not in products.decisions.dismissed]):
            raise _nothing_to_do("It has no open gap.", "`ingest-kit list --gaps` shows the gaps.")
        chosen += fitting
    return Dismiss(tuple(dict.fromkeys(chosen)), reason)


def _files(view: View, products: Products, named: Sequence[str]) -> list[ProductFile]:
    """The whole releases that are named, as far as they have the named files' signers."""
    chosen: dict[ProductFile, None] = {}
    for ref in named:
        files = refs.accepted_files(view, products, ref)
        if len(names := {file.release.product for file in files}) > 1:
            raise refs.several(names, "Several products fit.")
        meant = {(file.release, signer) for file in files for signer in file.signers or [UNSIGNED]}
        for file in products.files(names.pop()):
            is_meant = any((file.release, signer) in meant for signer in file.signers or [UNSIGNED])
            if file in files or (is_meant and is_real(file.release.version)):
                chosen[file] = None
    return list(chosen)


def _retired(release: Release, files: list[ProductFile]) -> RetiredRelease:
    signers = sorted({signer for file in files for signer in file.signers or [UNSIGNED]})
    documents = [] if is_real(release.version) else sorted({file.arrival.input_hash for file in files})
    return RetiredRelease(release, tuple(signers), tuple(documents))


def _nothing_to_do(message: str, remedy: str) -> KitError:
    return KitError(Code.NOT_FOUND, message, remedy=remedy)
