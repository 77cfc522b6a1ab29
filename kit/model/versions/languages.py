"""The orders of the languages' package managers."""

import re

from kit.model.versions.keys import RUNS, Key, split_release, without_last_zeros

_FINAL = (1,)


def semver(version: str) -> Key:
    """Also takes more or fewer than three numbers, and a pre-release without its hyphen, as in Go's 1.21rc2."""
    release, rest = split_release(version.partition("+")[0])
    if not rest:
        return release, _FINAL
    return release, (0, *_identifiers(rest[1:].split(".") if rest[0] == "-" else RUNS.findall(rest)))


def _identifiers(parts: list[str]) -> Key:
    return tuple((0, int(part)) if part.isdigit() else (1, part) for part in parts)


def nuget(version: str) -> Key:
    return semver(version.lower())


def pub(version: str) -> Key:
    """Dart orders by the build too."""
    build = version.partition("+")[2]
    return *semver(version), _identifiers(build.split(".") if build else [])


def bitnami(version: str) -> Key:
    """A number after the last hyphen is Bitnami's revision, not a pre-release."""
    upstream, _, revision = version.rpartition("-")
    return (*semver(upstream), int(revision)) if upstream and revision.isdigit() else (*semver(version), 0)


def numbers_only(version: str) -> Key | None:
    """R and Haskell, where 1.0 is older than 1.0.0."""
    parts = version.replace("-", ".").split(".")
    return tuple(map(int, parts)) if all(map(str.isdigit, parts)) else None


def pypi(version: str) -> Key:
    """A version from before PEP 440 stands just below the release that its numbers name."""
    from packaging.version import InvalidVersion, Version  # Only here, to keep our start short.

    try:
        parsed = Version(version)
    except InvalidVersion:
        release, rest = split_release(version)
        return 0, release, 0, _identifiers(RUNS.findall(rest.lower()))
    return parsed.epoch, without_last_zeros(parsed.release), 1, parsed


_GEM_WORD, _GEM_ZERO_BEFORE_WORD, _GEM_END, _GEM_NUMBER = range(4)


def rubygems(version: str) -> Key:
    release, rest = split_release(version.replace("-", ".pre."))
    tokens: list[Key] = [(_GEM_END,)]
    for run in reversed(RUNS.findall(rest)):  # Ruby pads with zeros, so a zero ranks by what follows it.
        if not run.isdigit():
            tokens.append((_GEM_WORD, run))
        elif int(run) or tokens[-1][0] == _GEM_NUMBER:
            tokens.append((_GEM_NUMBER, int(run)))
        elif tokens[-1][0] != _GEM_END:
            tokens.append((_GEM_ZERO_BEFORE_WORD,))
    return release, *reversed(tokens)


_COMPOSER_END, _COMPOSER_NUMBER = 5, 6
_COMPOSER_WORDS = {"dev": 1, "alpha": 2, "a": 2, "beta": 3, "b": 3, "rc": 4, "p": 7, "pl": 7, "patch": 7, "post": 7}


def composer(version: str) -> Key:
    release, rest = split_release(version.partition("+")[0].lower())
    tokens = (
        (_COMPOSER_NUMBER, int(run)) if run.isdigit() else (_COMPOSER_WORDS.get(run, 0),)
        for run in RUNS.findall(rest)
        if run != "stable"
    )
    return release, *tokens, (_COMPOSER_END,)


_MAVEN_TOKENS = re.compile(r"([.-]?)([0-9]+|[^0-9.-]+|(?=[.-]))")
_MAVEN_END, _MAVEN_RELEASE, _MAVEN_DOTTED_WORD, _MAVEN_OTHER_WORD, _MAVEN_BUILD, _MAVEN_NUMBER = 5, 6, 8, 9, 10, 11
_MAVEN_WORDS = {"alpha": 0, "beta": 1, "milestone": 2, "rc": 3, "cr": 3, "snapshot": 4, "sp": 7}
_MAVEN_WORDS |= dict.fromkeys(["ga", "final", "release"], _MAVEN_RELEASE)
_MAVEN_INITIALS = re.compile(r"(?<![a-z])[abm](?=[0-9])")
_MAVEN_SPELLED = {"a": "alpha", "b": "beta", "m": "milestone"}
_MAVEN_NOTHING = {(_MAVEN_NUMBER, 0), (_MAVEN_BUILD, 0), (_MAVEN_RELEASE, "")}
_GENERAL_WORDS = _MAVEN_WORDS | {"dev": -1, "pre": 3, "preview": 3}


def maven(version: str, words: dict[str, int] = _MAVEN_WORDS) -> Key:
    """A hyphen or a word begins a group, and the zeros or `final` at a group's end mean nothing."""
    version = _MAVEN_INITIALS.sub(lambda initial: _MAVEN_SPELLED[initial[0]], version.lower())
    groups: list[list[Key]] = [[]]
    for separator, run in _MAVEN_TOKENS.findall("." + version):
        if run in words:
            groups.append([(words[run], "")])
        elif run and not run.isdigit():
            groups.append([(_MAVEN_DOTTED_WORD if separator == "." else _MAVEN_OTHER_WORD, run)])
        elif separator == ".":
            groups[-1].append((_MAVEN_NUMBER, int(run or 0)))
        else:
            groups.append([(_MAVEN_BUILD, int(run or 0))])
    for group in groups:
        while group and group[-1] in _MAVEN_NOTHING:
            group.pop()
    return *(token for group in groups for token in group), (_MAVEN_END,)


def general(version: str) -> Key:
    """For what has no rules of its own: Maven's, which take any text, with a few more words and signs."""
    return maven(re.sub(r"[+~^]", "-", version.replace("_", ".")), _GENERAL_WORDS)
