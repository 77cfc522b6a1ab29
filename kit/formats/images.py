"""The names of a container image: each repository, tag and digest that a scan states."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from kit.formats.builder import RecordBuilder
from kit.model import purl
from kit.model.record import Component

_REFERENCE = re.compile(
    r"(?!(?:sha256|[a-z]+-(?:archive|dir)|docker|podman|registry):(?!\d+/))"  # An image's id, or where it was read.
    r"(?P<repository>\w[\w.-]{0,255}(?::\d+)?(?:/[\w.-]{1,255}){1,32}|\w[\w.-]{0,255})"
    r"(?::(?P<tag>\w[\w.-]{0,127}))?(?:@(?P<digest>[a-z0-9]+:[0-9a-f]{32,128}))?",
    re.ASCII,
)
_HUB = "index.docker.io"


class _Reference(NamedTuple):
    repository: str
    tag: str | None
    digest: str | None


def name_image(
    image: Component, references: Iterable[str | None], digests: Iterable[str | None], at: str, out: RecordBuilder
) -> None:
    """Take references such as `registry.example/app:1.0`, and digests as `algorithm:hex`."""
    stated = set(filter(None, map(_parse, filter(None, references))))
    pinned = {one.repository: one.digest for one in sorted(one._replace(tag="") for one in stated if one.digest)}
    # A statement may name a tag and a digest at once, so a tag comes with the digest in its repository.
    tagged = {one._replace(digest=one.digest or pinned.get(one.repository)) for one in stated if one.tag}
    covered = {one._replace(tag=None) for one in tagged}
    image.other_purls = tuple(sorted(map(_purl, tagged | {one for one in stated if not one.tag} - covered)))
    every = [*digests, *(one.digest for one in stated)]
    image.hashes = out.hashes([digest.partition(":")[::2] for digest in every if digest], at)


def _parse(text: str) -> _Reference | None:
    """None for a bare name, which may as well be a file's."""
    found = _REFERENCE.fullmatch(text)
    if not found or not (found["tag"] or found["digest"]):
        return None
    host, slash, path = found["repository"].partition("/")
    if not (slash and (host == "localhost" or "." in host or ":" in host)):
        host, path = _HUB, found["repository"]
    if host in (_HUB, "docker.io"):
        host, path = _HUB, path if "/" in path else f"library/{path}"
    return _Reference(f"{host}/{path}", found["tag"], found["digest"])


def _purl(image: _Reference) -> str:
    qualifiers = {"repository_url": image.repository, "tag": image.tag or ""}
    return str(purl.build("oci", None, image.repository.rpartition("/")[2], image.digest, qualifiers))
