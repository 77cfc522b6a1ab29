"""The names by which packages, products and licences are compared and looked up."""

import re
from unicodedata import normalize

from kit.model import purl
from kit.model.record import Component, Target

_LICENSE_REF = re.compile("licenseref-", re.IGNORECASE)
_IMAGE_DIGEST = re.compile("(?<![^ @])sha256:[0-9a-f]{64}")
_PATH = re.compile(r"\.*|(\.*|~|[A-Za-z]:)[/\\].*", re.DOTALL)


def plain(text: str) -> str:
    """One spelling, whatever the letter case, padding and way of writing accents."""
    return (text if text.isascii() else normalize("NFC", text)).strip().lower()


def pypi_spelling(name: str) -> str:
    """PyPI takes these three characters for the same."""
    return name.replace("_", "-").replace(".", "-")


def last_segment(name: str) -> str:
    return name[max(name.rfind("/"), name.rfind(":")) + 1 :]


def index_form(name: str) -> str:
    """Names that any ecosystem takes for the same have one form in the index."""
    return pypi_spelling(plain(name))


def indexed_names(package: Component) -> set[str]:
    """Every name without a group by which a search may find the package."""
    name = package.name
    names = {name, last_segment(name)} if "/" in name or ":" in name else {name}
    # Parsing is slow, and most purls plainly end in the name.
    if (
        package.purl
        and not package.purl.partition("@")[0].endswith(f"/{name}")
        and (stated := purl.parse(package.purl))
    ):
        names |= {stated.name, last_segment(stated.name)}
    return set(map(index_form, names))


def product_name(subject: Component | None) -> str | None:
    """A subject's name with its group. A folder that was scanned names no product."""
    if not subject or _PATH.fullmatch(name := subject.name.strip()):
        return None
    return f"{subject.group}/{name}" if subject.group and not name.startswith(f"{subject.group}/") else name


def without_ref(text: str) -> str:
    """SPDX writes a licence that is not on its list, such as BSD, as `LicenseRef-BSD`."""
    return _LICENSE_REF.sub("", text)


def image_digests(package: Component | Target) -> list[str]:
    """An image states its digest as its version."""
    return _IMAGE_DIGEST.findall(f"{package.version} {package.purl}")
