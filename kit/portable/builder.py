"""Writes a kit's folder."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from blake3 import blake3

from kit import __version__, manifest
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, printable_name, shown_path
from kit.model.policy_file import parse_policy, read_policy
from kit.portable import bundled, media
from kit.portable.anchor import sign_manifest
from kit.portable.launcher import fill, render_launcher, sha256
from kit.portable.payload import build_payload
from kit.portable.platforms import PLATFORMS, Platform
from kit.trust.root import load_root, root_files
from kit.trust.root_keys import write_new

_GUIDE, _LICENSES, _SBOM = "README.txt", "LICENSES.txt", "sbom.cdx.json"
_OWN_NAMES = {
    *(media.MANIFEST, media.SIGNATURE, media.PAYLOAD, media.POLICY, media.CHECKSUMS),
    *(_GUIDE, _LICENSES, _SBOM, *(platform.launcher for platform in PLATFORMS.values())),
}
_DEFAULT_POLICY = b"# The kit was built without a policy file, so every setting has its default.\n"
_HOST_CHECKS = {
    "linux": "  sha256sum SHA256SUMS\n  sha256sum -c SHA256SUMS",
    "osx": "  shasum -a 256 SHA256SUMS\n  shasum -a 256 -c SHA256SUMS",
    "win": "  certutil -hashfile SHA256SUMS SHA256\n  certutil -hashfile FILE SHA256   (for each FILE in SHA256SUMS)",
}


def build_kit(out: Path, platform: Platform, trust_root: Path, policy: Path | None, root_keys: Sequence[Path]) -> None:
    """Every input is read and checked first, and `out` is touched only when the whole kit is ready."""
    _require_replaceable(out)
    root = load_root(trust_root)
    with file_errors(shown_path(trust_root)):
        versions = {f"{media.TRUST_ROOT}/{path.name}": path.read_bytes() for path in root_files(trust_root)}
    settings = _DEFAULT_POLICY
    if policy:
        parse_policy(settings := read_policy(policy))

    facts = media.facts(__version__, platform.name, root.hash, bool(root_keys))
    with file_errors("the folder for temporary files", writing=True), tempfile.TemporaryDirectory() as scratch:
        payload = build_payload(platform, facts, Path(scratch))
        launcher = render_launcher(platform, payload)
    files = {
        platform.launcher: launcher,
        media.PAYLOAD: payload.archive,
        media.POLICY: settings,
        _GUIDE: _guide(platform),
        _LICENSES: bundled.licenses(payload.bundled),
        _SBOM: bundled.sbom(payload.bundled, platform),
    }
    files[media.CHECKSUMS] = "".join(f"{sha256(files[name])}  {name}\n" for name in sorted(files)).encode()
    files[media.MANIFEST] = manifest.render({name: blake3(data).hexdigest() for name, data in files.items()}, facts)
    if root_keys:
        files[media.SIGNATURE] = sign_manifest(files[media.MANIFEST], root, root_keys)
    with file_errors(shown_path(out), writing=True):
        _write(out, files | versions, platform)


def _guide(platform: Platform) -> bytes:
    text = fill(
        "guide.txt",
        version=__version__,
        needs=platform.needs,
        host_check=_HOST_CHECKS[platform.name.partition("-")[0]],
        run=rf"KIT\{platform.launcher}" if platform.is_windows else f"sh KIT/{platform.launcher}",
        launcher=platform.launcher.ljust(17),
    )
    return (text.replace("\n", "\r\n") if platform.is_windows else text).encode()


def _require_replaceable(out: Path) -> None:
    """Only an earlier kit's own files are ever replaced."""
    with file_errors(shown_path(out)):
        if out.is_file():
            raise KitError(Code.USAGE_INVALID, "A file was named where a folder is needed.", file=shown_path(out))
        names = sorted(media.files_in(out)) if out.exists() else []
    if media.PAYLOAD in names:
        names = [name for name in names if name not in _OWN_NAMES and not media.is_root_version(name)]
    if names:
        remedy = "Name a new folder, an empty one, or one that holds only an earlier kit."
        raise KitError(
            Code.USAGE_INVALID, "The folder holds other files.", remedy=remedy, file=printable_name(names[0])
        )


def _write(out: Path, files: dict[str, bytes], platform: Platform) -> None:
    shutil.rmtree(out / media.TRUST_ROOT, ignore_errors=True)
    out.mkdir(parents=True, exist_ok=True)
    for name in _OWN_NAMES:
        (out / name).unlink(missing_ok=True)
    # The payload is first, since it marks a folder that may be built into again.
    for name in sorted(files, key=lambda name: name != media.PAYLOAD):
        (out / name).parent.mkdir(exist_ok=True)
        mode = 0o777 if name == platform.launcher else 0o666
        write_new(out / name, files[name], mode)
