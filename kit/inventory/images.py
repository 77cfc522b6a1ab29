"""A container image's repositories and tags, which tools state in its name, its version or its purl."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kit.model.purl import Purl
from kit.model.record import Component, Target
from kit.model.stated_versions import is_range

IMAGE_PURLS = "oci", "docker"
_IMAGE_TYPES = "container", "container_image", "image"
_DOCKER_HUB = "https://", "index.docker.io/", "registry-1.docker.io/", "docker.io/", "library/"


class Image(NamedTuple):
    names: set[str]
    """The last part of each repository."""
    repositories: set[str]
    """Empty where only a name is stated."""
    tags: set[str]

    @classmethod
    def named(cls, references: Iterable[str], versions: Iterable[str]) -> "Image":
        image = cls(set(), set(), {version for version in versions if not is_range(version)})
        for reference in references:
            place, _, last = reference.partition("@")[0].rpartition("/")
            name, _, tag = last.partition(":")
            image.names.add(name.lower())
            image.tags.update(filter(None, [tag]))
            if place:
                repository = f"{place}/{name}".lower()
                for start in _DOCKER_HUB:
                    repository = repository.removeprefix(start)
                image.repositories.add(repository)
        return image

    def takes_in(self, other: "Image") -> bool:
        """A tag selects an image. A repository describes it, and must not contradict."""
        elsewhere = self.repositories and other.repositories and not self.repositories & other.repositories
        return bool(self.names & other.names) and not elsewhere and (not self.tags or bool(self.tags & other.tags))


def image_of(stated: Component | Target, purls: Sequence[Purl], versions: Sequence[str]) -> Image | None:
    """None if it is no image."""
    references = [_reference(one) for one in purls if one.type in IMAGE_PURLS]
    if isinstance(stated, Component) and (references or (stated.type or "").lower() in _IMAGE_TYPES):
        references += [stated.name, *stated.other_names]
    return Image.named(references, versions) if references else None


def _reference(stated: Purl) -> str:
    qualifiers = dict(stated.qualifiers)
    path, place = (
        "/".join(filter(None, [stated.namespace, stated.name])),
        qualifiers.get("repository_url", "").rstrip("/"),
    )
    # For `oci` the qualifier ends in the name, though not all tools put it there.
    repository = place if f"/{place}".endswith(f"/{path}") else f"{place}/{path}".lstrip("/")
    return f"{repository}:{qualifiers.get('tag', '').rpartition(':')[2]}"
