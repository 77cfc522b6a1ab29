"""Chains that the openssl program makes, held to what `openssl verify` says of them."""

import random
import subprocess
from itertools import count

import pytest

from tests.site import needs, new_key, outcome, sign
from tests.trust.desk import BOM, NAME, Desk
from tests.trust.vendors import Holder

needs_openssl = needs("openssl")

CA = "basicConstraints=critical,CA:TRUE"
LEAF = "keyUsage=critical,digitalSignature"
POLICY = "certificatePolicies=critical,1.3.6.1.4.1.99999.1"
UNKNOWN = "1.2.3.4=critical,DER:0500"
ONLY_ACME = "nameConstraints=critical,permitted;DNS:acme.example,permitted;email:acme.example"
PSS = "-sigopt rsa_padding_mode:pss"
KEYS = {
    "p256": "EC -pkeyopt ec_paramgen_curve:P-256",
    "p224": "EC -pkeyopt ec_paramgen_curve:P-224",
    "p521": "EC -pkeyopt ec_paramgen_curve:P-521",
    "k256": "EC -pkeyopt ec_paramgen_curve:secp256k1",
    "brainpool256": "EC -pkeyopt ec_paramgen_curve:brainpoolP256r1",
    "brainpool512": "EC -pkeyopt ec_paramgen_curve:brainpoolP512r1",
    "ed25519": "ED25519",
    "ed448": "ED448",
    "rsa": "RSA",
    "rsa1024": "RSA -pkeyopt rsa_keygen_bits:1024",
    "rsa-pss": "RSA-PSS",
}


def link(*extensions, key="p256", signing="", subject=None):
    """One certificate. `signing` is how its issuer signs it. Without extensions, OpenSSL 3.0 writes version 1."""
    return {"extensions": extensions, "key": key, "signing": signing, "subject": subject}


class Vendor:
    def __init__(self, folder):
        self.folder, self.serials = folder, count(1)

    def run(self, line, check=True):
        return subprocess.run(["openssl", *line.split()], cwd=self.folder, capture_output=True, check=check)

    def issue(self, links):
        """The certificates in PEM, from the root down."""
        for depth, one in enumerate(links):
            self.write("extensions", "\n".join(one["extensions"]).encode())
            self.run(f"genpkey -algorithm {KEYS[one['key']]} -out {depth}.key")
            self.run(f"req -new -key {depth}.key -subj {one['subject'] or f'/O=Acme/CN=Level{depth}'} -out request")
            issuer = f"-CA {depth - 1}.crt -CAkey {depth - 1}.key" if depth else "-signkey 0.key"
            options = f"{one['signing']} {'-extfile extensions' if one['extensions'] else ''}"
            self.run(f"x509 -req -in request {issuer} -set_serial {next(self.serials)} {options} -out {depth}.crt")
        self.depth = len(links) - 1
        return [(self.folder / f"{depth}.crt").read_bytes() for depth in range(len(links))]

    def write(self, name, content):
        (self.folder / name).write_bytes(content)

    def sign(self, digest="sha256"):
        self.write("document", BOM)
        return self.run(f"dgst -{digest} -sign {self.depth}.key document").stdout

    def accepts(self, issued):
        self.write("chain", b"".join(issued))
        line = f"verify -no-CApath -CAfile 0.crt -untrusted chain {self.depth}.crt"
        return not self.run(line, check=False).returncode


def judged(folder, links, digest="sha256"):
    """Whether OpenSSL accepts the chain, and our verdict on a document that its leaf signed."""
    vendor, desk = Vendor(folder), Desk(folder)
    issued = vendor.issue(links)
    desk.add(issued[0])
    return vendor.accepts(issued), verdict(desk, {".sig": vendor.sign(digest), ".pem": b"".join(issued[:0:-1])})


def verdict(desk, side_files):
    return desk.lines({NAME: BOM, **{NAME + suffix: content for suffix, content in side_files.items()}})[NAME]


SOUND = {
    "a version 1 leaf": [link(CA), link()],
    "a version 1 root": [link(), link(CA), link()],
    "a root with only a key usage": [link("keyUsage=keyCertSign"), link(LEAF)],
    "PSS by a plain RSA key": [link(CA, key="rsa", signing=PSS), link(LEAF, signing=PSS)],
    "PSS with the digest's salt": [link(CA, key="rsa"), link(signing=f"{PSS} -sigopt rsa_pss_saltlen:digest -sha384")],
    "keys for PSS alone": [link(CA, key="rsa-pss"), link(LEAF, key="rsa-pss")],
    "Brainpool": [link(CA, key="brainpool512"), link(CA, key="brainpool256"), link(LEAF, key="brainpool256")],
    "Ed25519": [link(CA, key="ed25519"), link(CA, key="ed25519"), link(LEAF)],
    "other curves": [link(CA, key="p521"), link(CA, key="k256"), link(LEAF, signing="-sha512")],
    "a root that signs itself with SHA-1": [link(CA, signing="-sha1"), link(LEAF)],
    "critical policies": [link(CA, POLICY), link(CA, POLICY, "inhibitAnyPolicy=critical,0"), link(POLICY)],
    "a critical purpose": [link(CA), link("extendedKeyUsage=critical,codeSigning")],
    "a permitted name": [link(CA), link(CA, ONLY_ACME), link("subjectAltName=DNS:a.acme.example,email:a@acme.example")],
    "a permitted directory": [link(CA, "nameConstraints=critical,permitted;dirName:in", "[in]", "O=Acme"), link(LEAF)],
    "the longest path": [link(f"{CA},pathlen:1"), link(f"{CA},pathlen:0"), link(LEAF)],
    "a new key under the old name": [link(CA), link(CA, subject="/O=Acme/CN=Level0"), link(LEAF)],
}  # fmt: skip
BROKEN = {
    "another's host": ([link(CA), link(CA, ONLY_ACME), link("subjectAltName=DNS:birch.example")], "name is outside"),
    "another's address": ([link(CA, ONLY_ACME), link("subjectAltName=email:a@birch.example")], "name is outside"),
    "an excluded directory": (
        [link(CA, "nameConstraints=critical,excluded;dirName:out", "[out]", "O=Acme"), link()],
        "name is outside",
    ),
    "too long for the root": ([link(f"{CA},pathlen:0"), link(CA), link(LEAF)], "longer"),
    "too long for an intermediate": ([link(CA), link(f"{CA},pathlen:0"), link(CA), link(LEAF)], "longer"),
    "a leaf as issuer": ([link(CA), link("basicConstraints=CA:FALSE"), link(LEAF)], "not an authority"),
    "a trusted leaf as issuer": ([link("basicConstraints=CA:FALSE"), link(LEAF)], "not an authority"),
    "a version 1 intermediate": ([link(CA), link(), link(LEAF)], "not an authority"),
    "an intermediate with only a key usage": ([link(CA), link("keyUsage=keyCertSign"), link()], "not an authority"),
    "an authority that may not issue": ([link(CA), link(CA, LEAF), link(LEAF)], "not an authority"),
    "an unknown extension in the leaf": ([link(CA), link(UNKNOWN)], "critical extension"),
    "an unknown extension above": ([link(CA), link(CA, UNKNOWN), link(LEAF)], "critical extension"),
}
WEAK = {
    "SHA-1": [link(CA), link(LEAF, signing="-sha1")],
    "MD5": [link(CA, key="rsa"), link(CA, signing="-md5"), link(LEAF)],
    "PSS with SHA-1": [link(CA, key="rsa"), link(LEAF, signing=f"{PSS} -sha1")],
    "a small root": [link(CA, key="rsa1024"), link(LEAF)],
    "a small curve": [link(CA), link(CA, key="p224"), link(LEAF)],
    "a kind of key that we do not read": [link(CA), link(CA, key="ed448"), link(LEAF)],
}


@needs_openssl
@pytest.mark.parametrize("case", SOUND)
def test_what_openssl_accepts_verifies(tmp_path, case):
    accepted, line = judged(tmp_path, SOUND[case])
    assert (accepted, outcome(line)) == (True, "verified")


@needs_openssl
@pytest.mark.parametrize("case", BROKEN)
def test_what_openssl_refuses_is_refused_with_the_rule(tmp_path, case):
    links, rule = BROKEN[case]
    accepted, line = judged(tmp_path, links)

    assert (accepted, outcome(line)) == (False, "E2003")
    assert rule in line["error"]["message"]
    assert "intermediate" not in line["error"]["remedy"] and "authority" not in line["error"]["remedy"]


@needs_openssl
@pytest.mark.parametrize("case", WEAK)
def test_a_weak_chain_is_refused_whatever_openssl_says(tmp_path, case):
    assert outcome(judged(tmp_path, WEAK[case])[1]) == "E2006"


@needs_openssl
@pytest.mark.parametrize("digest", ["sha1", "sha224", "sha3-256", "sha512-256"])
@pytest.mark.parametrize("signing", ["", "-sha1"])
def test_a_digest_that_we_do_not_take_is_not_called_tampering(tmp_path, digest, signing):
    assert outcome(judged(tmp_path, [link(CA), link(LEAF, signing=signing)], digest)[1]) == "E2006"


@needs_openssl
@pytest.mark.parametrize("seed", range(24))
def test_random_chains_get_openssls_answer(tmp_path, seed):
    draw = random.Random(seed).choice
    kinds = [[CA]] * 6 + [[f"{CA},pathlen:0"], [f"{CA},pathlen:1"], [CA, ONLY_ACME], [CA, POLICY], [CA, UNKNOWN], []]
    keys = ["p256", "brainpool256", "ed25519"]
    leaf = draw([[], [LEAF, POLICY], ["subjectAltName=DNS:acme.example"], ["subjectAltName=DNS:birch.example"]])
    links = [*(link(*draw(kinds), key=draw(keys)) for _ in range(draw([1, 2, 3]))), link(*leaf)]

    accepted, line = judged(tmp_path, links)

    assert outcome(line) == ("verified" if accepted else "E2003")


@needs_openssl
@pytest.mark.parametrize(("key", "signing"), [("ed25519", ""), ("brainpool256", ""), ("rsa", PSS), ("rsa-pss", "")])
def test_each_kind_of_authority_can_revoke(tmp_path, key, signing):
    vendor, desk = Vendor(tmp_path), Desk(tmp_path)
    root, leaf = vendor.issue([link(CA, key=key), link(signing=signing)])
    vendor.write("index", b"")
    vendor.write("ca.cnf", b"[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=default\ndefault_crl_days=7\n")
    authority = "ca -config ca.cnf -cert 0.crt -keyfile 0.key"
    vendor.run(f"{authority} -revoke 1.crt")

    desk.add(root, vendor.run(f"{authority} -gencrl {signing}").stdout)

    assert desk.outcome({".sig": vendor.sign(), ".crt": leaf}) == "E2005"


class TestChoiceAndCause:
    root = Holder("Root", ca=True)
    issuing = Holder("Issuing", root, ca=True)
    leaf = Holder("Release", issuing)

    @pytest.fixture
    def desk(self, tmp_path):
        desk = Desk(tmp_path, "2025-01-01T00:00:00Z")
        desk.add(self.root.pem)
        return desk

    def signed(self, *chain):
        return {".sig": sign(chain[0].key, BOM), ".pem": b"".join(one.pem for one in chain)}

    def test_a_cross_certificate_that_leads_nowhere_is_passed_over(self, desk):
        crossed = Holder("Issuing", Holder("Elsewhere", ca=True), ca=True, key=self.issuing.key)
        assert desk.outcome(self.signed(self.leaf, crossed, self.issuing)) == "verified"

    @pytest.mark.parametrize("as_of", [None, "2024-06-01", "2026-01-01"])
    def test_of_a_renewed_intermediate_the_one_that_holds_counts(self, desk, as_of):
        old = Holder("Issuing", self.root, ca=True, key=self.issuing.key, end="2025-06-01")
        new = Holder("Issuing", self.root, ca=True, key=self.issuing.key, start="2025-05-01")

        for order in (old, new), (new, old):
            assert desk.outcome(self.signed(self.leaf, *order), as_of=as_of) == "verified"

    def test_periods_that_never_meet_are_no_unknown_signer(self, desk):
        ended = Holder("Issuing", self.root, ca=True, end="2024-03-01")
        assert desk.outcome(self.signed(Holder("Release", ended, start="2024-06-01"), ended)) == "E2004"

    def test_a_name_in_another_letter_case_chains_and_is_revoked(self, desk):
        leaf = Holder("Release", Holder("ROOT ", ca=True, key=self.root.key))
        assert desk.outcome(self.signed(leaf)) == "verified"

        desk.add(self.root.crl(leaf))
        assert desk.outcome(self.signed(leaf)) == "E2005"

    def test_a_list_revokes_a_pinned_certificate_among_authorities_of_one_name(self, desk):
        leaf = Holder("Release", self.root)
        desk.add(*(Holder("Root", ca=True).pem for _ in range(4)), leaf.pem)

        desk.add(self.root.crl(leaf))

        assert desk.outcome({".sig": sign(leaf.key, BOM)}) == "E2005"

    def test_a_forged_issuers_signature(self, desk):
        for forged in 0, 1:
            issuing = Holder("Issuing", self.root, ca=True)
            chain = [Holder("Release", issuing), issuing]
            chain[forged].certificate = Holder("Forger").signed(chain[forged].builder)

            error = verdict(desk, self.signed(*chain))["error"]
            assert (error["code"], "not signed by its issuer" in error["message"]) == ("E2003", True)

    def test_the_remedy_names_only_what_is_missing(self, desk):
        stranger = Holder("Stranger", ca=True)
        short = verdict(desk, self.signed(self.leaf))["error"]
        whole = verdict(desk, self.signed(Holder("Release", stranger), stranger))["error"]

        assert (short["details"]["issuer"], "intermediate" in short["remedy"]) == ("CN=Issuing", True)
        assert (whole["details"]["issuer"], "intermediate" in whole["remedy"]) == ("CN=Stranger", False)

    def test_a_missing_signing_certificate_is_not_called_tampering(self, desk):
        side_files = {".sig": sign(self.leaf.key, BOM), ".chain.pem": self.root.pem + self.issuing.pem}
        error = verdict(desk, side_files)["error"]
        assert (error["code"], "signing certificate" in error["remedy"]) == ("E2003", True)

    def test_many_certificates_of_one_name_end_the_search(self, desk):
        key = new_key()
        alike = [Holder("Root", ca=True, key=key) for _ in range(15)]
        assert desk.outcome(self.signed(Holder("Release", alike[0]), *alike)) == "E2003"
