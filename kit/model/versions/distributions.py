"""The orders of dpkg, rpm, pacman and apk, for versions without their epoch."""

import re
from collections.abc import Callable

from kit.model.versions.keys import Key

_DEB_PAIRS = re.compile(r"(\A[^0-9]*|[^0-9]+)([0-9]*)")
_DEB_END = "\x01"
_DEB_WEIGHTS = {code: code + 128 for code in range(128) if not chr(code).isalpha()} | {ord("~"): 0}
"""A tilde sorts before the end of a text, and other signs after the letters."""


def deb(version: str) -> Key:
    upstream, revision = version.rsplit("-", 1) if "-" in version else (version, "")
    return deb_part(upstream), deb_part(revision)


def deb_part(text: str) -> Key:
    key: list[str | int] = []
    for signs, digits in _DEB_PAIRS.findall(text):
        key += signs.translate(_DEB_WEIGHTS) + _DEB_END, int(digits or 0)
    return *key, _DEB_END


_RPM_TOKENS = re.compile(r"[0-9]+|[A-Za-z]+|[~^]")
_ALPM_TOKENS = re.compile(r"[0-9]+|(?<![0-9])[A-Za-z]+|([A-Za-z]+)")
_BEFORE, _END, _AFTER, _WORD, _NUMBER = range(5)
_RPM_SIGNS = {"~": _BEFORE, "^": _AFTER}


def rpm(version: str) -> Key:
    return _with_release(version, _rpm_part)


def alpm(version: str) -> Key:
    return _with_release(version, _alpm_part)


def _with_release(version: str, part: Callable[[str], Key]) -> Key:
    return tuple(map(part, version.rsplit("-", 1)))


def _rpm_token(token: str) -> Key:
    return (_NUMBER, int(token)) if token.isdigit() else (_RPM_SIGNS.get(token, _WORD), token)


def _rpm_part(text: str) -> Key:
    return *map(_rpm_token, _RPM_TOKENS.findall(text)), (_END,)


def _alpm_part(text: str) -> Key:
    """As rpm, but letters straight after a number make a pre-release."""
    return *((_BEFORE, run[1]) if run[1] else _rpm_token(run[0]) for run in _ALPM_TOKENS.finditer(text)), (_END,)


_APK = re.compile(
    r"([0-9]+)((?:\.[0-9]+)*)(?:([a-z]+)([0-9]*))?((?:_[a-z]+[0-9]*)*)(?:~([0-9a-f]+))?(?:[-.]r([0-9]*))?"
)
_APK_SUFFIX = re.compile(r"_([a-z]+)([0-9]*)")
_APK_SUFFIXES = {
    name: rank for rank, name in enumerate(["alpha", "beta", "pre", "rc", "", "cvs", "svn", "git", "hg", "p"])
}


def apk(version: str) -> Key | None:
    """Also takes 6.6.2p1-r0 and 0.8.21.r2, which Alpine has shipped against its own rules."""
    if not (parts := _APK.fullmatch(version)):
        return None
    first, further, letter, letter_number, suffixes, commit, revision = parts.groups()
    # After the first number, one with a leading zero is a decimal fraction.
    numbers = [(0, digits) if digits[0] == "0" else (1, int(digits)) for digits in further.split(".")[1:]]
    named = [*_APK_SUFFIX.findall(suffixes), ("", "")]
    if any(name not in _APK_SUFFIXES for name, _ in named):
        return None
    return (
        int(first),
        tuple(numbers),
        (letter or "", int(letter_number or -1)),
        tuple((_APK_SUFFIXES[name], int(digits or -1)) for name, digits in named),
        commit or "",
        -1 if revision is None else int(revision or 0),
    )
