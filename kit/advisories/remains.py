"""What a record that cannot be read still names. Any version of that may be affected."""

import re

from kit.advisories import cve_records, osv
from kit.advisories.firmware import CpeEntry, parse_cpe
from kit.advisories.values import Advisory, Span
from kit.parsing import jsonio

_ID = re.compile(r'"id"\s*:\s*"([\w.:-]{1,100})"')
_ALIASES = re.compile(r'"aliases"\s*:\s*+\[?((?:[\s,]*+"[\w.:-]+"(?!\s*:))*+)')
_PACKAGE = re.compile(r'"package"\s*:\s*(\{[^{}]*\})')
_NAMING = "ecosystem", "name"
_WITHDRAWN = re.compile(r'"withdrawn"\s*:\s*"\d')
_CVE = re.compile(r'"(?:id|cveId)"\s*:\s*"(CVE-\d{4}-\d+)"')
_CPE = re.compile(r'"(cpe:[^"]*)"')


def of_osv(name: str, data: bytes) -> osv.Read | None:
    """`name` is that of its file."""
    text = jsonio.lenient_text(data)
    stated = (dict(jsonio.pairs(one.encode())) for one in _PACKAGE.findall(text))
    affected = [{"package": {key: jsonio.peek_at(one, key) for key in _NAMING}} for one in stated if one]
    if _WITHDRAWN.search(text) or not affected:
        return None
    aliases = [alias for listed in _ALIASES.findall(text) for alias in listed.split('"')[1::2]]
    first_id = found[1] if (found := _ID.search(text)) else name
    id_ = jsonio.peek_at(dict(jsonio.pairs(text.encode())), "id").strip() or first_id
    return osv.read(jsonio.encode({"id": id_, "aliases": aliases, "affected": affected}))


def of_cve(name: str, data: bytes) -> cve_records.Read | None:
    text = jsonio.lenient_text(data)
    if not (keys := dict.fromkeys(cpe.key for cpe in map(parse_cpe, _CPE.findall(text)) if cpe)):
        return None
    cves = tuple(_CVE.findall(text)[:1])
    id_ = cves[0] if cves else name
    return cve_records.Read(Advisory(id_, cves=cves), [(key, CpeEntry(id_, (Span(),), doubt="RANGE")) for key in keys])
