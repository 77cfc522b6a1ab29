"""One download, through the host's proxies and certificate authorities."""

import hashlib
import ssl
import urllib.request
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit

from kit import __version__
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors
from kit.parsing.limits import MIB, past_fixed_limit
from kit.push.endpoint import Reply, tls_context
from kit.trust.tokens import is_loopback

MAX_DOWNLOAD_BYTES = 4096 * MIB


class Edition(NamedTuple):
    """What tells one download of a file from the next."""

    sha256: str
    etag: str
    last_modified: str


def check_mirror(url: str, allow_plain_http: bool) -> None:
    remedy = "Give the address of the mirror's folder, such as https://mirror.example/feeds."
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or parts.query or parts.fragment or parts.username or not url.isascii() or len(url.split()) > 1:
        message = "The mirror is no http or https address, or holds a user name or a query."
        raise KitError(Code.USAGE_INVALID, message, remedy=remedy, option="--mirror")
    if not (parts.scheme == "https" or allow_plain_http or is_loopback(parts.hostname or "")):
        message = "Over plain HTTP, anyone on the network could change the feeds that you then sign."
        remedy = "Use https, or pass `--allow-plain-http` if the network is trusted."
        raise KitError(Code.USAGE_INVALID, message, remedy=remedy, option="--mirror")


class _Redirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, req: Any, fp: Any, code: int, msg: str, headers: Any, newurl: str) -> Any:
        """Plain HTTP is followed only on the host that the user chose it for."""
        here, there = urlsplit(req.full_url), urlsplit(newurl)
        if there.scheme != "https" and (there.scheme, there.hostname) != (here.scheme, here.hostname):
            message = "The server redirects to an address without TLS."
            raise KitError(Code.REMOTE_REFUSED, message, remedy="Give the final address with `--mirror`.")
        return super().redirect_request(req, fp, code, msg, headers, newurl)


class Client:
    def __init__(self, timeout: float, ca_file: Path | None) -> None:
        self._timeout, self._tls = timeout, tls_context(ca_file)

    def download(self, url: str, known: Edition | None, into: IO[bytes]) -> Edition | None:
        """None if the server says that `known` is current."""
        headers = {"User-Agent": f"ingest-kit/{__version__}"}
        if known:
            stated = {"If-None-Match": known.etag, "If-Modified-Since": known.last_modified}
            headers |= {name: value for name, value in stated.items() if value}
        proxies = urllib.request.ProxyHandler({} if is_loopback(urlsplit(url).hostname or "") else None)
        opener = urllib.request.build_opener(proxies, urllib.request.HTTPSHandler(context=self._tls), _Redirects)
        with _classified():
            try:
                response = opener.open(urllib.request.Request(url, headers=headers), timeout=self._timeout)
            except HTTPError as refusal:
                refusal.close()
                if refusal.code == 304 and known:
                    return None
                raise _refused(refusal) from None
            with closing(response):
                validators = (" ".join(response.headers.get(name, "").split()) for name in ("ETag", "Last-Modified"))
                try:
                    return Edition(_copy(response, into), *validators)
                except (HTTPException, ConnectionError) as error:
                    message, remedy = "The download broke off.", "Run the command again."
                    raise KitError(Code.NETWORK_ERROR, message, remedy=remedy, httpStatus=response.status) from error


def _copy(response: Any, into: IO[bytes]) -> str:
    hasher, size = hashlib.sha256(), 0
    while size + (response.length or 0) <= MAX_DOWNLOAD_BYTES:
        if not (chunk := response.read(MIB)):
            if response.length:
                raise IncompleteRead(b"")
            return hasher.hexdigest()
        hasher.update(chunk)
        size += len(chunk)
        with file_errors(writing=True):
            into.write(chunk)
            into.flush()
    message, remedy = "The download is larger than the limit.", "Check the mirror's address."
    raise past_fixed_limit(message, remedy, "downloadBytes", MAX_DOWNLOAD_BYTES)


def _refused(refusal: HTTPError) -> KitError:
    status = refusal.code
    if status in (429, 500, 502, 503, 504):
        return Reply(status, {"Retry-After": refusal.headers.get("Retry-After", "")}, b"").error()
    if status in (404, 410):
        return KitError(Code.NOT_FOUND, "The server has no such file.", remedy="Check `--mirror`.", httpStatus=status)
    remedy = "Check the address, and the credentials in `HTTPS_PROXY`."
    code = {401: Code.CREDENTIALS_INVALID, 407: Code.CREDENTIALS_INVALID, 403: Code.ACCESS_DENIED}.get(status)
    return KitError(code or Code.REMOTE_REFUSED, "The server or a proxy refused.", remedy=remedy, httpStatus=status)


@contextmanager
def _classified() -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise KitError(
                Code.CREDENTIALS_INVALID,
                "The server's TLS certificate is not trusted, has expired or is for another name.",
                remedy="If the mirror or a proxy has the site's own CA, name that with `--ca-file`.",
            ) from error
        code = Code.NETWORK_TIMEOUT if isinstance(cause, TimeoutError) else Code.NETWORK_ERROR
        raise KitError(code, remedy="Check the network, `--mirror` and `HTTPS_PROXY`, then run it again.") from error
