"""What leaves a site: an export, a page, a support bundle, an upload, or the kit's own identity."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Struct

from kit.api.base import require_pinned
from kit.api.calls import AnyPath, invalid, public
from kit.api.questions import Questions
from kit.errors.catalogue import Code
from kit.errors.exception import KitError, Stage, during
from kit.hashing import b3
from kit.model.verdict import Summary
from kit.portable.integrity import verify_kit, verify_other

if TYPE_CHECKING:
    from kit.export.exporting import Exported
    from kit.export.feedback.writing import Feedback
    from kit.export.release.lines import Released
    from kit.portable.identity import Identity
    from kit.push.run import Pushed
    from kit.support.writing import WrittenBundle

ExportFormat = Literal["cyclonedx-json", "spdx-json", "csv", "original"]


class Report(Struct):
    content: bytes
    """The HTML page."""
    headline: str
    summary: Summary


class Outputs(Questions):
    @public
    def export(
        self,
        ref: str,
        *,
        format: ExportFormat = "cyclonedx-json",
        output: AnyPath | None = None,
        trust_unsigned_vex: bool = False,
    ) -> "Exported":
        """A document in another format, or as it was received. Without `output`, each file has its `content`."""
        from kit.export.exporting import export

        self.guard_outputs({"--output": output})
        with self.opened() as store:
            return export(
                store,
                self._one_document(ref).arrival,
                format,
                os.fspath(output) if output else None,
                self._notify,
                trust_unsigned_vex,
            )

    @public
    def export_accepted(self, *, output: AnyPath, run: int | None = None, all: bool = False) -> "Released":
        """Fill a new or empty folder with the accepted originals of one run, or of all, and their side files."""
        from kit.export.release.releasing import release

        folder = self._output_folder(output)
        with self.view() as view:
            return release(view, run, all, folder, self._progress)

    @public
    def feedback(self, *, output: AnyPath, run: int | None = None) -> "Feedback":
        """Fill a new or empty folder with a Markdown note for each supplier of one run, or of all."""
        from kit.export.feedback.writing import write_notes
        from kit.ingest.admission import newest_keys
        from kit.trust.authority import Authority

        folder, given, policy = self._output_folder(output), self.trust_root(), self.policy()
        with self.view() as view:
            root = view.read(lambda db: newest_keys(db, given))
            authority = Authority(root, policy, datetime.fromisoformat(root.date), None)
            return write_notes(view, run, authority if root.content.entries else None, folder, self._progress)

    def _output_folder(self, output: AnyPath) -> Path:
        if os.fspath(output) in ("", "-", "/dev/stdout"):
            raise invalid("output", "a new or empty folder")
        self.guard_outputs({"--output": output})
        return Path(output)

    @public
    def report(self, *refs: str, run: int | None = None, all: bool = False, output: AnyPath | None = None) -> Report:
        """One HTML page about the site, some products, or the delivery of a `run`. Also written to `output`."""
        from kit.export.output import write_all
        from kit.report import page

        self.guard_outputs({"--output": output})
        with self.opened() as store:
            report = Report(*page.of(store, refs, run, everything=all))
        if output:
            write_all({Path(output): [report.content]}, self.store_path)
        return report

    @public
    def bundle_create(
        self,
        *refs: str,
        output: AnyPath,
        deny_words: Sequence[str] = (),
        include_names: bool = False,
        include_inputs: bool = False,
    ) -> "WrittenBundle":
        """Write a support bundle for the documents with these trace IDs, or else for the store's last run."""
        self.guard_outputs({"--output": output})
        with self.opened() as store:
            return self._bundle_writer(output, deny_words, include_names, include_inputs).write_stored(store, refs)

    @public
    def push(
        self,
        url: str,
        *,
        token_file: AnyPath,
        to: Literal["kit", "dependency-track"] = "kit",
        require_signature: bool = False,
        ca_file: AnyPath | None = None,
        allow_plain_http: bool = False,
        timeout: Annotated[int, range(1, 86_401)] = 120,
        wait: Annotated[int, range(2**31)] = 60,
        replace: bool = False,
        resend: Sequence[str] = (),
        mark_delivered: Sequence[str] = (),
        on_stop: Callable[["Pushed"], None] = lambda pushed: None,
    ) -> "Pushed":
        """Send every accepted document that `url` lacks. One that fails is a line with an `error`.

        If an exception stops the sending, `on_stop` is first told what became of each document.
        """
        from kit.push import dependency_track, other_kit
        from kit.push.endpoint import Address, Endpoint
        from kit.push.run import Push, TargetFailed, correct_deliveries
        from kit.trust.tokens import read_tokens

        retries = self.policy().retries
        with during(Stage.DELIVERY):
            address = Address.parse(url, allow_plain_http=allow_plain_http)
            token = min(read_tokens(Path(token_file)), key=lambda token: token.read_only).secret
            credentials = (other_kit if to == "kit" else dependency_track).credentials(token)
            endpoint = Endpoint(address, credentials, timeout, Path(ca_file) if ca_file else None)
        target = b3(f"{to} {address.identity}".encode())
        with self.opened("write") as store:
            if resend or mark_delivered:
                store.write(lambda db: correct_deliveries(db, target, resend, mark_delivered))
            push = Push(store, target, self.basis, retries, require_signature or self._flags["require_signature"])
            try:
                with self._progress("Sending", len(push.arrivals)) as push.on_progress, suppress(TargetFailed):
                    if to == "kit":
                        other_kit.deliver(push, endpoint)
                    else:
                        dependency_track.DependencyTrack(push, endpoint, replace=replace, wait=wait).deliver()
            except BaseException as error:
                on_stop(pushed := push.outcome())
                if pushed.summary.unknown and not isinstance(error, Exception):  # "Cancelled" means nothing landed.
                    message = "The command was interrupted, and a document that was sent may or may not have landed."
                    raise KitError(Code.OUTCOME_UNKNOWN, message, stage=Stage.DELIVERY) from None
                raise
        return push.outcome()

    @public
    def verify(self, other: AnyPath | None = None) -> "Identity":
        """Check this kit and the site's trust root or, without running it, the kit in the folder `other`.

        That one must have the site's `expect_kit_hash`, or be signed with the keys of the site's trust root.
        """
        from kit.portable.anchor import anchored_root, require_signed_by
        from kit.portable.identity import Identity, identity_of

        own = verify_kit()
        if not other:
            root = self.rules().authority.root
            if own.media:
                return identity_of(own.media, root)
            return Identity(self.basis.kit_version, own.hash, own.sealed, root.hash, len(root.lineage), root.date)
        kit, (kit_pin, root_pin) = verify_other(Path(other)), self._pins
        root = anchored_root(kit)
        require_pinned(kit.hash, kit_pin, Stage.KIT)
        require_pinned(root.hash, root_pin, Stage.TRUST_ROOT)
        if not kit_pin and kit.signature is None:
            # Anybody can write a manifest, so agreeing with one shows nothing about where a kit came from.
            message = "The kit matches its manifest, but that is not signed."
            remedy = "Give the kit hash that its builder sent you as `--expect-kit-hash`, or build with `--root-key`."
            raise KitError(
                Code.NO_EVIDENCE, message, remedy=remedy, stage=Stage.KIT, fallbackOptions=["--expect-kit-hash"]
            )
        if not kit_pin:
            require_signed_by(kit, self.trust_root())
        return identity_of(kit, root)
