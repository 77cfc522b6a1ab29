"""each signature scheme against no signature, a root of 500 keys against one of 5, and a long signed list"""

from collections.abc import Callable, Iterator
from pathlib import Path

from bench.harness import KIT, PROCESSES, Bench, Row, median, timed
from tests.documents import cyclonedx
from tests.site import as_bytes, new_key, public_pem, sign
from tests.trust import vendors
from tests.trust.schemes import SCHEMES

_COMPONENTS = 200


def rows(bench: Bench) -> Iterator[Row]:
    count = max(bench.scaled(1000), 10)
    documents = [_document(number) for number in range(count)]
    unsigned = _seconds(bench, _folder(bench, {f"{n}.json": as_bytes(one) for n, one in enumerate(documents)}), None)
    yield Row(f"{count:,} unsigned documents of {_COMPONENTS} components", f"{unsigned:.2f} s")
    for label, (_, make_vendor) in SCHEMES.items():
        vendor, files = make_vendor(), {}
        for number, document in enumerate(documents):
            files |= vendor.deliver(f"{number}.json", document)
        whom = ("--identity", vendor.keyless[0], "--issuer", vendor.keyless[1]) if vendor.keyless else ()
        seconds = _seconds(bench, _folder(bench, files), _root(bench, {"vendor": vendor.public}, *whom))
        yield Row(f"  {label}: time against unsigned", f"{seconds:.2f} s", seconds / unsigned)
    yield from _large_root(bench, documents)
    yield from _long_list(bench)


def _large_root(bench: Bench, documents: list[dict]) -> Iterator[Row]:
    """The signers are the last keys of the root, which a search in order reaches latest."""
    held = [new_key() for _ in range(500)]
    public = {f"vendor{number:03}": public_pem(key) for number, key in enumerate(held)}
    small, large = _root(bench, dict(list(public.items())[-5:])), _root(bench, public)

    def batch(signers: int, name: Callable[[int, int], str], side: Callable[..., dict]) -> Path:
        files = {}
        for number, data in enumerate(map(as_bytes, documents)):
            signer = 499 - number % signers
            path = name(signer, number)
            files |= {path: data, **{path + suffix: as_bytes(one) for suffix, one in side(held[signer], data).items()}}
        return _folder(bench, files)

    def bare(key: object, data: bytes) -> dict:
        return {".sig": sign(key, data)}

    def bundle(key: object, data: bytes) -> dict:
        signed = vendors.message_signature(key, data)
        return {".sigstore.json": vendors.sigstore_bundle(vendors.hint(key), messageSignature=signed)}

    many = max(len(documents) // 10, 5)
    for kind, side in ("bundles", bundle), ("bare", bare):
        few = batch(5, lambda _, number: f"{number}.json", side)
        base = _seconds(bench, few, small)
        yield Row(f"5 keys, {kind}, 5 signers in one folder", f"{base:.2f} s")
        for label, folder in (
            ("5 signers in one folder", few),
            (f"{many} signers, folders named as keys", batch(many, lambda s, n: f"vendor{s:03}/{n}.json", side)),
            (f"{many} signers, other folder names", batch(many, lambda s, n: f"supplier{s}/{n}.json", side)),
            (f"{many} signers in one folder", batch(many, lambda _, n: f"{n}.json", side)),
        ):
            seconds = _seconds(bench, folder, large)
            yield Row(f"  500 keys, {label}", f"{seconds:.2f} s", seconds / base, "time against 5 keys")
    stranger = new_key()
    files = {f"{number}.json": as_bytes(document) for number, document in enumerate(documents[:many])}
    unknown = _folder(bench, files | {f"{name}.sig": sign(stranger, data) for name, data in files.items()})
    base, seconds = (_seconds(bench, unknown, root, "--allow-untrusted") for root in (small, large))
    yield Row(
        f"  500 keys, {many} files by an unknown signer", f"{seconds:.2f} s", seconds / base, "time against 5 keys"
    )


def _long_list(bench: Bench) -> Iterator[Row]:
    key, times = new_key(), []
    root = _root(bench, {"vendor": public_pem(key)})
    for count in bench.scaled(1000), bench.scaled(10_000):
        files = {f"product-{number}.cdx.json": as_bytes(cyclonedx(f"product-{number}")) for number in range(count)}
        listing = vendors.sums(files)
        signed = files | {"SHA256SUMS": listing, "SHA256SUMS.sig": sign(key, listing)}
        times.append(_seconds(bench, _folder(bench, signed), root))
        growth = (times[1] / times[0], "linear is at most 10") if len(times) > 1 else ()
        yield Row(f"one signed list that names {count:,} small documents", f"{times[-1]:.2f} s", *growth)


def _document(number: int) -> dict:
    packages = ((f"package-{index}", f"1.{index}.{number}") for index in range(_COMPONENTS))
    components = [{"type": "library", "name": n, "version": v, "purl": f"pkg:npm/{n}@{v}"} for n, v in packages]
    return cyclonedx(f"product-{number}", components=components, dependencies=[])


def _folder(bench: Bench, files: dict[str, bytes]) -> Path:
    folder = bench.new_store().with_suffix("")
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def _root(bench: Bench, public: dict[str, bytes], *options: str) -> Path:
    folder = _folder(bench, {f"{name}.pub": content for name, content in public.items()})
    files, signing = sorted(folder.iterdir()), ("--root-key", folder / "root.key")
    timed([*KIT, "trust", "init", folder / "root", *signing])
    timed([*KIT, "trust", "add", folder / "root", *files, *signing, *options])
    return folder / "root"


def _seconds(bench: Bench, folder: Path, root: Path | None, rule: str = "--require-signature") -> float:
    options = ("--trust-root", root, rule) if root else ()
    return median(lambda: bench.ingest(folder, "--jobs", PROCESSES, *options)).seconds
