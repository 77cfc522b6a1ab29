"""Builds archives, and reads files through the sources in this process."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

from kit.errors.retries import Fixed, Retries
from kit.model.arrival import Arrival
from kit.model.policy import Policy
from kit.parsing import compress
from kit.parsing.limits import Limits
from kit.sources.memory import found_in
from kit.sources.reader import Reader
from kit.sources.source import SkippedFile
from kit.sources.walk import discover
from tests.documents import cyclonedx
from tests.site import as_bytes

SBOM = as_bytes(cyclonedx())


def pairs(files):
    return [(name, as_bytes(content)) for name, content in (files.items() if isinstance(files, dict) else files)]


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in pairs(files):
            archive.writestr(name if isinstance(name, zipfile.ZipInfo) else zipfile.ZipInfo(name), data, method)
    return content.getvalue()


def tarred(files, *special):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, data in pairs(files):
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
        for info in special:
            archive.addfile(info)
    return content.getvalue()


def tgz(files):
    return gzip.compress(tarred(files), 1, mtime=0)


PACKERS = {
    "d.zip": zipped,
    "stored.zip": lambda files: zipped(files, zipfile.ZIP_STORED),
    "bzip2.zip": lambda files: zipped(files, zipfile.ZIP_BZIP2),
    "lzma.zip": lambda files: zipped(files, zipfile.ZIP_LZMA),
    "d.zip.gz": lambda files: gzip.compress(zipped(files), mtime=0),
    "d.tar": tarred,
    "d.tgz": tgz,
    "d.tar.bz2": lambda files: bz2.compress(tarred(files)),
    "d.tar.xz": lambda files: lzma.compress(tarred(files), preset=0),
    "d.tar.zst": lambda files: compress.pack(tarred(files)),
    "no-suffix": tgz,
    "misnamed.json": zipped,
}


def policy(**limits):
    return Policy(limits=Limits(**limits), retries=Retries(fixed=Fixed(0)))


def told(found):
    """By input: a document's bytes, "skipped", or the error's code."""
    return {
        one.input: one.data
        if isinstance(one, Arrival)
        else "skipped"
        if isinstance(one, SkippedFile)
        else one.error.code
        for one in found
    }


def in_memory(files, **limits):
    return list(found_in(dict(pairs(files)), policy(**limits)))


def on_disk(*paths, exclude=(), **limits):
    rules = policy(**limits)
    sources = discover(list(map(str, paths)), exclude, (), rules)
    found, reader = [], Reader(rules)
    for source in sources:
        given = list(source.read(reader))
        assert all(one.input >= source.input for one in given)
        found += given
    reader.close()
    return found
