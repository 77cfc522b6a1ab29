"""Gathers a support bundle during `ingest`, and writes it however the run ends."""

from contextlib import suppress
from functools import cached_property

from kit.api.base import SiteBase
from kit.api.log import what_stopped
from kit.errors.exception import KitError
from kit.ingest.rules import Rules
from kit.store.database import Store
from kit.store.pending import PendingVerdict
from kit.support.collector import Collector
from kit.support.writing import BundleWriter, WrittenBundle
from kit.trust.root import outline


class Bundling:
    def __init__(self, site: SiteBase, writer: BundleWriter) -> None:
        writer.check_path()
        self._site, self._writer = site, writer
        self.rules: Rules | None = None
        """Set once the run has verified the kit, the policy and the trust root."""

    def add(self, pending: PendingVerdict, store: Store | None) -> None:
        def blobs(blob_hash: str) -> bytes:
            packed = next((blob.packed for blob in pending.blobs if blob.hash == blob_hash), None)
            return packed or (store.read(lambda db: db.blobs.packed(blob_hash)) if store else b"")

        self._collector.add(pending.verdict, pending.hashes, blobs)

    def write(self, stopped_by: BaseException | None = None) -> WrittenBundle | KitError:
        if stopped_by:
            error = what_stopped(stopped_by)
            self._collector.add_run_failure(self._site.describe(error), error.__cause__)
        try:
            return self._writer.write(self._collector, finished=not stopped_by)
        except KitError as refusal:
            return refusal

    @cached_property
    def _collector(self) -> Collector:
        if rules := self.rules:
            return Collector(rules.basis, rules.authority.policy, outline(rules.authority.root), self._writer.includes)
        basis, policy, root = self._site.basis, None, None
        with suppress(KitError):  # Even a run that stopped before it read the policy must keep to its denied words.
            policy = self._site.policy()
        with suppress(KitError):
            if basis.trust_root_hash and (found := self._site.trust_root()).hash == basis.trust_root_hash:
                root = outline(found)
        return Collector(basis, policy, root, self._writer.includes)
