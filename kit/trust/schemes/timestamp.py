"""RFC 3161 timestamps in a Sigstore bundle."""

from datetime import datetime

from rfc3161_client import TimeStampResponse, VerificationError, VerifierBuilder, decode_timestamp_response

from kit.errors.catalogue import Code
from kit.errors.exception import KitError
from kit.trust.claims import undecodable
from kit.trust.keys import Message
from kit.trust.sigstore_root import Issuing, SigstoreRoot, disproved, not_in_root, within

_DIGESTS = {f"2.16.840.1.101.3.4.2.{number}": name for number, name in enumerate(("sha256", "sha384", "sha512"), 1)}


def proven_time(encoded: bytes, signature: bytes, root: SigstoreRoot) -> datetime:
    """When one of the root's authorities saw this signature. Raises if none did."""
    try:
        response = decode_timestamp_response(encoded)
        imprint, time = response.tst_info.message_imprint, response.tst_info.gen_time
        algorithm = _DIGESTS.get(imprint.hash_algorithm.dotted_string)
        signers = {(signer.issuer, signer.serial_number) for signer in response.signed_data.signer_infos}
    except ValueError:
        raise undecodable() from None
    if algorithm is None:
        raise KitError(Code.ALG_UNSUPPORTED, "The bundle's timestamp uses a digest other than SHA-256, -384 or -512.")
    if imprint.message != Message(signature).digest(algorithm):
        raise disproved("The bundle's timestamp is of another signature.")
    named = [
        authority
        for authority in root.timestamp_authorities
        if (authority.chain[0].issuer, authority.chain[0].serial_number) in signers and within(authority.period, time)
    ]
    if not named:
        raise not_in_root("the authority of the bundle's timestamp")
    if not any(_signed(response, imprint.message, authority) for authority in named):
        raise disproved("The bundle's timestamp does not hold under the authority that it names.")
    return time


def _signed(response: TimeStampResponse, digest: bytes, authority: Issuing) -> bool:
    chain = authority.chain
    verifier = VerifierBuilder(tsa_certificate=chain[0], intermediates=chain[1:-1], roots=chain[-1:]).build()
    try:
        return verifier.verify(response, digest)
    except (VerificationError, ValueError):
        return False
