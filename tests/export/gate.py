"""A site's gate, driven in this process: deliveries in, released folders and notes out."""

import io
import zipfile
from itertools import count

import kit
from tests.documents import cyclonedx
from tests.site import as_bytes, sign
from tests.trust.desk import Desk

BROKEN = as_bytes(cyclonedx("broken", components=[17]))


def bom(product, version="1.0.0", **changes):
    document = cyclonedx(product, **changes)
    document["metadata"]["component"]["version"] = version
    return as_bytes(document)


def signed(key, files):
    return files | {f"{name}.sig": sign(key, data) for name, data in files.items()}


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


def tree(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Gate(Desk):
    def __init__(self, folder):
        super().__init__(folder)
        self.policy, self.drops, self.out = None, count(), folder / "out"

    @property
    def site(self):
        return kit.open(self.folder / "ingest-kit.db", trust_root=self.folder / "root", policy=self.policy, jobs=1)

    def set_policy(self, text):
        self.policy = self.folder / "policy.yaml"
        self.policy.write_text(text)

    def deliver(self, files):
        drop = self.folder / f"drop-{next(self.drops)}"
        for name, data in files.items():
            (drop / name).parent.mkdir(parents=True, exist_ok=True)
            (drop / name).write_bytes(data)
        return {verdict.input: verdict for verdict in self.site.ingest(drop)}

    def release(self, name="out", **options):
        """What the export says, and by name the verdicts of an ingest of its folder."""
        released = self.site.export_accepted(output=self.folder / name, **options)
        again = self.site.ingest(self.folder / name, dry_run=True)
        return released, {verdict.input: verdict for verdict in again if not verdict.skipped}
