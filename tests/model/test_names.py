import pytest

from kit.model.name_forms import carried
from kit.model.names import source_of
from kit.model.record import Component, SourcePackage


@pytest.mark.parametrize(
    ("name", "stated", "expected"),
    [
        ("log4j-core-2.13.3.jar", None, ("log4j-core", "2.13.3")),
        ("C:\\app\\log4j-1.2-api-2.17.1.JAR", None, ("log4j-1.2-api", "2.17.1")),
        ("app.war:WEB-INF/lib/guava-31.1-jre.jar", None, ("guava", "31.1-jre")),
        ("json-20090211.jar", None, ("json", "20090211")),
        ("log4j-core.jar", "2.1", ("log4j-core", None)),
        ("requests-2.31.0-py3-none-any.whl", None, ("requests", "2.31.0")),
        ("openssl-libs-1.1.1k-7.el8.x86_64.rpm", None, ("openssl-libs", "1.1.1k-7.el8")),
        ("libssl3_3.0.11-1_amd64.deb", None, ("libssl3", "3.0.11-1")),
        ("Newtonsoft.Json.13.0.1.nupkg", None, ("Newtonsoft.Json", "13.0.1")),
        ("xz-5.6.0.tar.gz", None, ("xz", "5.6.0")),
        ("@scope/core@1.0.0", None, ("@scope/core", "1.0.0")),
        ("registry.example:5000/web:1.25", None, ("registry.example:5000/web", "1.25")),
        ("web:1.25@sha256:ab12", None, ("web", "sha256:ab12")),
        ("OpenSSL 1.1.1k", None, ("OpenSSL", "1.1.1k")),
        ("gcc-12", "12.2.0-14", ("gcc", "12")),
        ("utf-8", "1.0", None),
        ("log4j-1.2-api", "2.17.1", None),
        ("org.example:core", "1.0", None),
    ],
)
def test_the_package_in_a_name(name, stated, expected):
    found = carried(name, stated)
    assert (found and found[1:]) == expected


@pytest.mark.parametrize(
    ("qualifier", "stated", "expected"),
    [
        ("upstream=glibc", None, ("glibc",)),
        ("origin=glibc", None, ("glibc",)),
        ("upstream=gcc-12%4012.2.0-14", None, ("gcc-12", "12.2.0-14")),
        ("upstream=util-linux-2.32.1-28.el8.src.rpm", None, ("util-linux", "2.32.1-28.el8")),
        ("upstream=glibc%402.36", ("glibc",), ("glibc", "2.36")),
        ("upstream=other", ("glibc", "2.36"), ("glibc", "2.36")),
        ("origin=https:%2F%2Fmirror.example", None, None),
    ],
)
def test_the_source_of_a_package(qualifier, stated, expected):
    package = Component(
        name="a", version="1", purl=f"pkg:deb/a@1?{qualifier}", source=stated and SourcePackage(*stated)
    )
    assert source_of(package) == (expected and SourcePackage(*expected))
