"""A site that takes one delivery after another, in this process."""

import base64
from itertools import count

import kit
from tests.inventory.stores import bom, package
from tests.site import as_bytes, new_key, public_pem, sign

BROKEN = "{"


def release(product="gateway", version="1.0", library="1", *, date="2026-03-01", serial=None, **changes):
    document = bom(package("lib", library), package("other", "1"), product=product, **changes)
    document["metadata"]["component"]["version"] = version
    document["metadata"]["timestamp"] = date and f"{date}T00:00:00Z"
    return document | ({"serialNumber": f"urn:uuid:{serial:08}-0000-4000-8000-000000000000"} if serial else {})


class Deliveries:
    """Trusts acme and birch. A file is a document, or a pair of a document and who signs it."""

    def __init__(self, folder):
        self.folder, self._numbers = folder, count(1)
        self.keys = {name: new_key() for name in ("acme", "birch", "stranger")}
        self._signing = {"root_keys": [folder / "root.key"], "date": "2026-06-01"}
        kit.trust_init(folder / "root", **self._signing)
        for name in "acme", "birch":
            (folder / f"{name}.pub").write_bytes(public_pem(self.keys[name]))
            kit.trust_add(folder / "root", folder / f"{name}.pub", **self._signing)
        self.site = kit.open(folder / "ingest-kit.db", trust_root=folder / "root", jobs=1)

    def write(self, files):
        drop = self.folder / f"drop{next(self._numbers)}"
        for name, file in files.items():
            content, signer = file if isinstance(file, tuple) else (file, None)
            (drop / name).parent.mkdir(parents=True, exist_ok=True)
            (drop / name).write_bytes(as_bytes(content))
            if signer:
                (drop / f"{name}.sig").write_bytes(base64.b64encode(sign(self.keys[signer], as_bytes(content))))
        return drop

    def deliver(self, *deliveries, **options):
        for files in deliveries:
            self.site.ingest(self.write(files), **options)
        return self.site

    def revoke(self, name):
        kit.trust_revoke(self.folder / "root", f"{name}.pub", **self._signing)
        self.site.recheck()

    def libraries(self, **options):
        """The versions of `lib` that an answer shows."""
        return sorted(match.component.version for match in self.site.find("lib", **options).matches)
