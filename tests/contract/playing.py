"""Makes the same random moves on a real site and on the model."""

import base64
import os
from copy import deepcopy
from itertools import count
from random import Random

import pytest

import kit
from tests.contract.documents import PRODUCTS, STATUSES, VERSIONS, any_document, content, correction_of, id_of
from tests.contract.model import CVES, FED, A, Arrival, B, Decision, File, Key, Model
from tests.inventory.advised import flaw
from tests.site import Site, as_bytes, new_key, public_pem, sign

_OPEN_ROOT = Key("acme"), Key("birch"), Key("team", vex_for="acme/*")
_SCOPED_ROOT = Key("acme", "acme/*"), Key("rotated", "acme/*"), Key("birch", "birch/*"), Key("team", "team/*", "*")
_STRANGER = Key("stranger")
_MOVES = {"deliver": 12, "revoke": 0.4, "remove": 1, "readmit": 1, "dismiss": 3, "triage": 4, "undo": 1}
_MOVES |= {"retire": 1.5, "restore": 1, "rename": 1, "name": 1}
"""How likely each is."""
_INPUTS = "acme/sbom.json", "acme/sbom.json", "acme/more.json", "birch/sbom.json", "team/vex.json", "sbom.json"


def seeds(usual):
    """`SEEDS=500` in the environment plays longer."""
    return range(int(os.environ.get("SEEDS", usual)))


class Play:
    def __init__(self, folder, seed):
        self.random, self.place, self._numbers = Random(seed), Site(folder), count(1)
        self.model = Model(list(_SCOPED_ROOT if seed % 3 == 2 else _OPEN_ROOT), names={one: one for one in PRODUCTS})
        self.sent, self.moves = [], []
        self._signing = {"root_keys": [folder / "root.key"], "date": "2026-06-01"}
        self._secrets = {key: new_key("ed25519") for key in (*self.model.keys, _STRANGER, Key("feeds", "feeds/*"))}
        kit.trust_init(self.place.root, **self._signing)
        for key in self.model.keys:
            self._trust(key)
        self.site = kit.open(self.place.store, trust_root=self.place.root, jobs=1)
        self._add_feed()

    def move(self):
        """Documents are removed until none supersede each other in a circle, about which the rules are silent."""
        name = self.random.choices(list(_MOVES), list(_MOVES.values()))[0] if self.model.files() else "deliver"
        self.moves.append((name, getattr(self, name)()))
        while circle := self.model.circle():
            self.moves.append(("remove", self.remove(circle[-1].document)))

    def deliver(self):
        arrivals = {one.file.input: one for one in (self._arrival() for _ in range(self.random.randint(1, 3)))}
        drop = self.place.folder / f"drop{next(self._numbers)}"
        for file, key in arrivals.values():
            self._write(drop / file.input, content(file.document), key)
        verdicts = self.site.ingest(drop)
        self.model.deliver(arrivals.values())
        self.sent += arrivals.values()
        for verdict in verdicts:
            arrival = arrivals[verdict.input]
            is_refused = arrival.file.document in self.model.removed or self.model.code(arrival)
            assert bool(verdict.result) != bool(is_refused), (arrival, verdict)
        return list(arrivals.values())

    def revoke(self):
        """One key at most, since little is accepted after more."""
        if key := None if self.model.revoked else self._one_of(self.model.keys):
            kit.trust_revoke(self.place.root, str(self.place.folder / f"{key.name}.pub"), **self._signing)
            self.site.recheck()
            self.model.revoked.add(key)
        return key

    def remove(self, document=None):
        document = document or self._one_of(self.model.arrivals).file.document
        self.site.store_remove(id_of(document), reason="It holds a secret")
        self.model.remove(document)
        return document

    def readmit(self):
        if document := self._one_of(sorted(self.model.removed, key=id_of)):
            self.site.store_restore(id_of(document))
            self.model.removed.remove(document)
        return document

    def dismiss(self):
        gaps = self.model.gaps()
        if document := self._one_of(sorted({file.document for file, _ in gaps}, key=id_of)):
            self.site.store_dismiss(id_of(document), reason="It is not needed")
            self.model.dismissed |= {gap for gap in gaps if gap[0].document == document}
        return document

    def retire(self):
        ref, files, _ = self._ref()
        older, model = self.random.random() < 0.4, self.model
        chosen = [one for one in files if not model.is_retired(one) and (model.newer_release(one) or not older)]
        self._expect(chosen, lambda: self.site.product_retire(ref, older=older))
        ended = [model.retirement(one) for one in chosen]
        model.retired += [(*one[:3], other[3]) for one in ended for other in ended if one[:2] == other[:2]]
        return ref, older

    def restore(self):
        ref, files, _ = self._ref()
        releases = {self.model.release(one) for one in files if self.model.is_retired(one)}
        self._expect(releases, lambda: self.site.product_restore(ref))
        self.model.retired = [one for one in self.model.retired if one[:2] not in releases]
        return ref

    def rename(self):
        if old := self._one_of(self.products()):
            new = self.random.choice([name for name in (*PRODUCTS, "edge") if name != old])
            self._rename(lambda model: model.rename(old, new), old, new)
            return old, new
        return None

    def name(self):
        """Gives a release to a document that states none."""
        model = self.model
        document = self._one_of([one.document for one in model.files() if not one.document.product])
        files = [one for one in model.files() if one.document == document]
        if len(files) != 1 or document.kind == "vex":
            return None
        release = self.random.choice(PRODUCTS), self.random.choice(VERSIONS)
        self._rename(lambda model: model.named.update({files[0]: release}), id_of(document), "@".join(release))
        return files, release

    def triage(self):
        (ref, files, is_whole), model = self._ref(), self.model
        cve, package = self.random.choice([A, A, B, FED]), self.random.choice([None, None, "lib"])
        status = self.random.choice(STATUSES)
        made_on = [
            (finding, model.release(file)[1], model.signer(file))
            for file in files
            for finding in model.findings(file)
            if cve in CVES[finding.vulnerability] and package in (None, finding.package[0]) and not model.standing(file)
        ]
        options = {"product": ref, "package": package, "status": status, "reason": "We looked"}
        if entry := self._expect(made_on, lambda: self.site.triage_set(cve, **options)):
            model.decisions.append(Decision(entry.number, cve, model.release(files[0])[0], is_whole, status, made_on))
        return cve, options

    def undo(self):
        if decision := self._one_of(self.model.decisions):
            self.site.triage_undo(decision.entry)
            self.model.decisions.remove(decision)
        return decision and decision.entry

    def products(self):
        """Those with a name."""
        return sorted({name for name, version in map(self.model.release, self.model.files()) if version})

    def _rename(self, change, ref, name):
        """One that would take a document out of the answers is refused."""
        after = deepcopy(self.model)
        change(after)
        if any(after.is_retired(file) > self.model.is_retired(file) for file in after.files()):
            with pytest.raises(kit.KitError, match="retired"):
                self.site.product_rename(ref, name)
        else:
            self.site.product_rename(ref, name)
            self.model = after

    def _ref(self):
        """With the files that it names, and whether it is a whole product."""
        releases = {file: self.model.release(file) for file in self.model.files()}
        product, version = self._one_of([one for one in releases.values() if one[1]]) or ("gateway", "0.1")
        is_whole = self.random.random() < 0.5
        files = [file for file, (name, at) in releases.items() if name == product and (is_whole or at == version)]
        return product if is_whole else f"{product}@{version}", files, is_whole

    @staticmethod
    def _expect(fits, decide):
        if fits:
            return decide()
        with pytest.raises(kit.KitError) as refusal:
            decide()
        assert refusal.value.code == "E4002"
        return None

    def _one_of(self, choices):
        return self.random.choice(list(choices)) if choices else None

    def _arrival(self):
        """A new document, a repeat or a correction. Mostly it comes as the earlier did, or as it should."""
        random, earlier = self.random, self._one_of(self.sent)
        how = random.choice(["new", "new", "repeat", "correction", "correction"]) if earlier else "new"
        if how == "new":
            document = any_document(random, next(self._numbers))
        else:
            document = earlier.file.document
            document = document if how == "repeat" else correction_of(random, document, next(self._numbers))
        name = earlier.file.input if how != "new" and random.random() < 0.7 else random.choice(_INPUTS)
        fitting = [key for key in self.model.keys if name.startswith((key.scope or key.name).rstrip("*"))]
        usual = earlier.key if how != "new" else self._one_of(fitting)
        key = usual if random.random() < 0.65 else random.choice([None, None, _STRANGER, *self.model.keys])
        return Arrival(File(name, document), None if document.kind == "broken" else key)

    def _trust(self, key):
        (path := self.place.folder / f"{key.name}.pub").write_bytes(public_pem(self._secrets[key]))
        rights = {"scopes": [key.scope] if key.scope else [], "vex_for": [key.vex_for] if key.vex_for else None}
        kit.trust_add(self.place.root, path, **rights, **self._signing)

    def _write(self, path, data, key):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        if key:
            path.with_name(f"{path.name}.sig").write_bytes(base64.b64encode(sign(self._secrets[key], data)))

    def _add_feed(self):
        key = Key("feeds", "feeds/*") if self.model.keys[0].scope else None
        if key:
            self._trust(key)
        self._write(path := self.place.folder / "feed/record.json", as_bytes(flaw(FED, "zip", aliases=())), key)
        [verdict] = self.site.feed_add(path, name="ours")
        assert not verdict.error, verdict
