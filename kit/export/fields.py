"""What the writers of the JSON formats share."""

from typing import Any

Json = dict[str, Any]

HASH_NAMES = {
    name.lower().replace("sha-", "sha"): name
    for name in (
        *("MD5", "SHA-1", "SHA-256", "SHA-384", "SHA-512", "SHA3-256", "SHA3-384", "SHA3-512"),
        *("BLAKE2b-256", "BLAKE2b-384", "BLAKE2b-512", "BLAKE3"),
    )
}
"""The algorithms that both formats know: from a record's spelling to CycloneDX's."""


def stated(members: Json) -> Json:
    """Without the members that are absent or empty."""
    return {name: value for name, value in members.items() if value or value == 0}
