"""One HTTP exchange with the target, which tells a request that never left from one whose answer was lost."""

import re
import ssl
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, NewConnectionError
from urllib3.fields import RequestField
from urllib3.util.ssl_match_hostname import CertificateError

from kit import __version__
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, file_errors, shown_path
from kit.parsing.limits import MIB
from kit.trust.tokens import is_loopback

T = TypeVar("T")
_FAILURES = OSError, HTTPException, HTTPError
_API_PATH = re.compile("(/api/v1(/bom)?|/v1(/documents|/ingest)?)$")
_MAX_ANSWER_BYTES = 256 * MIB
_SEND_BYTES = MIB
"""The time-out is for each write, so a large body on a slow line does not run into it."""


class Address(NamedTuple):
    secure: bool
    host: str
    port: int
    path: str

    @classmethod
    def parse(cls, url: str, *, allow_plain_http: bool) -> "Address":
        """One spelling for each target, so that a delivery is remembered however the URL is typed."""
        remedy = "Give the target's base address, such as https://sbom.example:8470."
        try:
            parts = urllib3.util.parse_url(url.strip())
        except HTTPError:
            parts = urllib3.util.Url()
        if parts.scheme not in ("http", "https") or not parts.host or parts.query or parts.fragment:
            raise KitError(Code.USAGE_INVALID, "This is no http or https address.", remedy=remedy)
        if parts.auth:
            raise KitError(Code.USAGE_INVALID, "The address holds a user name or password.", remedy=remedy)
        secure, host = parts.scheme == "https", parts.host.strip("[]")
        if not (secure or allow_plain_http or is_loopback(host)):
            remedy = "Use https, or pass `--allow-plain-http` if the network is trusted."
            raise KitError(Code.USAGE_INVALID, "Plain HTTP would show the token to the network.", remedy=remedy)
        path = _API_PATH.sub("", (parts.path or "").rstrip("/"))
        return cls(secure, host, parts.port or (443 if secure else 80), path)

    @property
    def identity(self) -> str:
        """The same before and after a site turns TLS on."""
        usual = self.port == (443 if self.secure else 80)
        return f"{'127.0.0.1' if self.host == 'localhost' else self.host}:{'' if usual else self.port}{self.path}"


class Body(NamedTuple):
    data: bytes
    content_type: str


def form(fields: Sequence[tuple[str, str]], files: Sequence[tuple[str, str, bytes]]) -> Body:
    """Multipart form data. A file is its field, its name and its bytes."""
    parts = [RequestField.from_tuples(field, value.encode()) for field, value in fields]
    for field, name, data in files:
        parts.append(RequestField.from_tuples(field, (name.replace("\\", "\\\\"), data, "application/octet-stream")))
    return Body(*urllib3.encode_multipart_formdata(parts))


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes
    """Empty if it was cut short."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def json(self, shape: type[T]) -> T | None:
        try:
            return msgspec.json.decode(self.body, type=shape)
        except (ValueError, RecursionError):
            return None

    def error(self) -> KitError:
        """What a status other than 2xx means for a request that is safe to repeat."""
        code, message, remedy = self._meaning()
        error = KitError(code, message, remedy=remedy, httpStatus=self.status)
        if self.status in (429, 503):
            error.retry_after = self._retry_after()
        return error

    def _meaning(self) -> tuple[Code, str | None, str | None]:
        match self.status:
            case 429:
                return Code.RATE_LIMIT, None, "Run the command again later."
            case 503:
                return Code.SERVICE_UNAVAILABLE, None, "Run the command again later."
            case 500 | 502:
                return Code.SERVICE_UNAVAILABLE, "The target failed to answer.", "Run the command again later."
            case 504:
                return Code.NETWORK_TIMEOUT, None, None
            case 401:
                return Code.CREDENTIALS_INVALID, "The target did not accept the token.", None
            case 403:
                return Code.ACCESS_DENIED, "The target does not allow this token to do this.", None
            case 404 | 405:
                return Code.REMOTE_REFUSED, "The target has no such endpoint.", "Check the address and `--to`."
            case status if status < 400:
                message = "The target redirects to another address, and the token does not follow."
                return Code.REMOTE_REFUSED, message, "Give the final address, with no login page in between."
            case _:
                return Code.REMOTE_REFUSED, None, None

    def _retry_after(self) -> int | None:
        stated = self.headers.get("Retry-After", "").strip()
        with suppress(ValueError, OverflowError):
            if stated.isdecimal():
                return min(int(stated), 10**9) * 1000
            return max(0, int(parsedate_to_datetime(stated).timestamp() - time.time()) + 1) * 1000
        return None


class NoReply(KitError):  # noqa: N818
    """The whole request left, and no status came back."""


class Endpoint:
    """Every request has a connection of its own: on a reused one, a stale socket looks like a lost answer."""

    def __init__(self, address: Address, credentials: Mapping[str, str], timeout: float, ca_file: Path | None) -> None:
        self._address = address
        self._headers = {"User-Agent": f"ingest-kit/{__version__}", "Connection": "close", **credentials}
        self._timeout, self._secrets = timeout, list(credentials.values())
        self._tls = tls_context(ca_file) if address.secure else None

    def masked(self, text: str) -> str:
        """A target's words may repeat the request's headers."""
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def exchange(
        self, method: str, path: str, body: Body | None = None, before_sending: Callable[[], None] = lambda: None
    ) -> Reply:
        """Raises `NoReply`, or another `KitError` if the target cannot have had the whole request."""
        with closing(self._connect()) as connection:
            before_sending()
            unsent = self._send(connection, method, path, body)
            try:
                response = connection.getresponse()
            except _FAILURES as error:
                if unsent:
                    raise KitError(_code_of(unsent)) from error
                raise NoReply(_code_of(error)) from error
            with closing(response):
                content = bytearray()
                try:
                    while len(content) < _MAX_ANSWER_BYTES and (chunk := response.read(MIB)):
                        content += chunk
                except _FAILURES:
                    content.clear()
                return Reply(response.status, response.headers, bytes(content))

    def _connect(self) -> HTTPConnection:
        place = self._address.host, self._address.port
        if self._tls:
            connection: HTTPConnection = HTTPSConnection(*place, timeout=self._timeout, ssl_context=self._tls)
        else:
            connection = HTTPConnection(*place, timeout=self._timeout)
        try:
            connection.connect()
        except (ssl.SSLCertVerificationError, CertificateError) as error:
            raise KitError(
                Code.CREDENTIALS_INVALID,
                "The target's TLS certificate is not trusted, has expired or is for another name.",
                remedy="Name the site's CA with `--ca-file`, and use the host name that the certificate has.",
            ) from error
        except _FAILURES as error:
            raise KitError(_code_of(error)) from error
        return connection

    def _send(self, connection: HTTPConnection, method: str, path: str, body: Body | None) -> Exception | None:
        """Give the failure, if any: a target may refuse and hang up early, and its answer can still be read."""
        headers, chunks = dict(self._headers), None
        if body:
            headers |= {"Content-Type": body.content_type, "Content-Length": str(len(body.data))}
            chunks = (body.data[start : start + _SEND_BYTES] for start in range(0, len(body.data), _SEND_BYTES))
        try:
            connection.request(method, self._address.path + path, chunks, headers, preload_content=False)
        except _FAILURES as error:
            return error
        return None


def _code_of(error: Exception) -> Code:
    timed_out = isinstance(error, TimeoutError | urllib3.exceptions.TimeoutError)
    return Code.NETWORK_TIMEOUT if timed_out and not isinstance(error, NewConnectionError) else Code.NETWORK_ERROR


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    if not ca_file:
        return ssl.create_default_context()
    with file_errors(shown_path(ca_file)):
        try:
            return ssl.create_default_context(cafile=ca_file)
        except ssl.SSLError as error:
            raise KitError(Code.USAGE_INVALID, "The file holds no PEM certificate.", option="--ca-file") from error
