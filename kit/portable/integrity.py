"""The kit's check of itself, and of another kit's folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from msgspec import Struct

from kit import manifest, selfcheck
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during, file_errors, printable_name, shown_path
from kit.hashing import b3
from kit.portable import media
from kit.portable.media import Media
from kit.selfcheck import DamageError

_PACKAGE = Path(selfcheck.PACKAGE)
_DEFAULT_ROOT = "trust-roots/default"
_HOME_VARIABLE = "INGEST_KIT_HOME"
"""Set by the launcher."""


class Kit(Struct, frozen=True):
    hash: str
    sealed: bool
    """False in a checkout, which has no manifest to be held to."""
    data: Path
    """The folder that holds `schemas/` and the lock file."""
    trust_root: Path
    """The root to use when none is named."""
    media: Media | None = None
    """The folder of a self-contained kit."""

    @property
    def policy(self) -> Path | None:
        """The policy file to use when none is named."""
        return self.media.home / media.POLICY if self.media else None


def kit_home() -> Path | None:
    """The folder of the self-contained kit that is running. It is never written to."""
    return Path(home).resolve() if selfcheck.IS_UNPACKED and (home := os.environ.get(_HOME_VARIABLE)) else None


@cache
def verify_kit() -> Kit:
    """Hash the kit's files, and hold an installed package or a self-contained kit to its manifest."""
    with _verifying():
        if selfcheck.IS_CHECKOUT:
            listing = manifest.render(manifest.hash_files(package_files()))
            return Kit(b3(listing), False, _PACKAGE.parent, _PACKAGE.parent / _DEFAULT_ROOT)
        program, data = selfcheck.check_program(), _PACKAGE / manifest.DATA
        if not selfcheck.IS_UNPACKED:
            return Kit(b3(program.listing), True, data, data / _DEFAULT_ROOT)
        if not (home := kit_home()):
            raise KitError(Code.USAGE_INVALID, "A kit was started without its launcher.", remedy="Run the launcher.")
        own = media.check_media(home)
        # The payload states these too, so that the host's SHA-256 of the payload also vouches for them.
        if program.facts != media.facts(own.version, own.platform, own.root_pin, own.signature is not None):
            raise DamageError("changed", media.MANIFEST)
        return Kit(own.hash, True, data, own.trust_root, own)


def verify_other(home: Path) -> Media:
    """Check another kit's folder, running nothing from it."""
    with _verifying(shown_path(home)):
        if not any((home / name).exists() for name in (media.MANIFEST, media.PAYLOAD)):
            remedy = "Name a folder that `ingest-kit build` wrote."
            raise KitError(Code.NOT_FOUND, "The folder holds no kit.", remedy=remedy, file=shown_path(home))
        return media.check_media(home)


def package_files() -> dict[str, str]:
    """The package's files under their installed names: the same from a checkout as from an installation."""
    if selfcheck.IS_CHECKOUT:
        return manifest.checkout_files(_PACKAGE.parent)
    return {name: path for name, path in manifest.files_under(_PACKAGE).items() if name != manifest.MANIFEST}


def damaged(problem: str, name: str) -> KitError:
    return KitError(
        Code.HASH_MISMATCH,
        selfcheck.DAMAGED,
        remedy=selfcheck.COPY_AGAIN,
        stage=Stage.KIT,
        file=printable_name(name),
        problem=problem,
    )


@contextmanager
def _verifying(name: str | None = None) -> Iterator[None]:
    with during(Stage.KIT), file_errors(name):
        try:
            yield
        except DamageError as damage:
            raise damaged(damage.problem, damage.name) from None
