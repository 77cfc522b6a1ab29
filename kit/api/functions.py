"""`open`, and the commands that need no site."""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from kit.api.calls import AnyPath, P, invalid, public
from kit.api.site import Site
from kit.errors.catalogue import ERRORS, WARNINGS, Backoff, Code, Kind, exit_status
from kit.errors.exception import KitError, file_errors, printable_name, shown_path
from kit.model.verdict import Output
from kit.portable import media
from kit.portable.integrity import verify_kit, verify_other

if TYPE_CHECKING:
    from kit.portable.identity import Built
    from kit.support.archive import Bundle
    from kit.support.replay import Replay


def _taking_the_options_of(make: Callable[P, Site]) -> Callable[P, Site]:
    def open(*arguments: P.args, **options: P.kwargs) -> Site:
        """Give the site with this store, trust root and policy. The options are those of the command line.

        Nothing is read until a method needs it, and each call reads afresh. `progress` follows long work, `notify`
        hears of what a command does beside its job, and `clock` gives the time that keys and roots expire by.
        """
        return make(*arguments, **options)

    open.__qualname__ = "open"
    vars(open)["__signature__"] = inspect.signature(make).replace(return_annotation=Site)
    return open


open = _taking_the_options_of(Site)


class Explanation(Output):
    code: Code
    category: str
    kind: Kind | None
    exit_status: int
    http_status: int | None
    retryable: bool
    max_attempts: int
    backoff: Backoff | None
    message: str
    remedy: str


@public
def explain(code: str | None = None) -> list[Explanation]:
    """The cause, remedy, kind and exit status of one code, or of all."""
    known = [_explanation(one) for one in Code if not code or code.strip().upper() in (one, one.name)]
    if not known:
        remedy = "`ingest-kit explain` lists the codes."
        raise KitError(Code.NOT_FOUND, "There is no such code.", remedy=remedy, given=printable_name(code or ""))
    return known


def _explanation(code: Code) -> Explanation:
    if warning := WARNINGS.get(code):
        return Explanation(code, code.category, None, 0, None, False, 0, None, warning.message, warning.remedy)
    kind, http_status, message, remedy, retries, backoff = ERRORS[code]
    status = exit_status([code])
    return Explanation(code, code.category, kind, status, http_status, retries > 0, retries, backoff, message, remedy)


@public
def bundle_show(file: AnyPath) -> "Bundle":
    """Every file of a support bundle, once it is shown to match its manifest and schemas and to hide nothing."""
    from kit.support.archive import read_bundle, require_nothing_hidden

    verify_kit()
    require_nothing_hidden(bundle := read_bundle(Path(file)))
    return bundle


@public
def bundle_replay(file: AnyPath, *, trust_root: AnyPath | None = None) -> "Replay":
    """Judge a support bundle's reproducers again, and say whether each failure is still there."""
    from kit.support.archive import read_bundle
    from kit.support.replay import Replay, replay

    bundle = read_bundle(Path(file))
    return Replay(list(replay(bundle, Site(trust_root=trust_root).trust_root())), bundle.run.basis)


@public
def build(
    out: AnyPath,
    *,
    trust_root: AnyPath | None = None,
    policy: AnyPath | None = None,
    platform: str | None = None,
    root_keys: Sequence[AnyPath] = (),
    notify: Callable[[str], None] = lambda notice: None,
) -> "Built":
    """Write a kit into the folder `out`. It runs with nothing installed; building it needs the network."""
    if verify_kit().media:
        remedy = "Run `build` from the installed package or from a checkout."
        raise KitError(Code.USAGE_INVALID, "A kit does not hold the tools that build one.", remedy=remedy)
    from kit.portable.anchor import anchored_root
    from kit.portable.builder import build_kit
    from kit.portable.identity import Built
    from kit.portable.payload import host_platform
    from kit.portable.platforms import PLATFORMS

    if platform and platform not in PLATFORMS:
        raise invalid("platform", "one of " + ", ".join(PLATFORMS))
    folder, target = Path(out), PLATFORMS[platform] if platform else host_platform()
    notify(f"Building for {target.name}. The first build downloads CPython and the libraries.")
    root = Path(trust_root or verify_kit().trust_root)
    build_kit(folder, target, root, Path(policy) if policy else None, [*map(Path, root_keys)])

    kit = verify_other(folder)  # Report what is on the media, not what was meant to be.
    with file_errors(shown_path(folder)):
        size = sum(Path(path).stat().st_size for path in media.files_in(folder).values())
        checksums = hashlib.sha256((folder / media.CHECKSUMS).read_bytes()).hexdigest()
    return Built(kit.version, kit.hash, anchored_root(kit).hash, kit.platform, bool(root_keys), size, checksums)
