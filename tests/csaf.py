"""CSAF documents that fit the official schema."""

CVE, ADVISORY = "CVE-2031-10001", "ACME-SA-31-01"


def advisory(*flaws, id_=ADVISORY, version="1", date="2026-03-02", publisher="https://acme.example", **tree):
    date = f"{date}T00:00:00Z"
    tracking = {
        "id": id_,
        "version": version,
        "status": "final",
        "initial_release_date": date,
        "current_release_date": date,
        "revision_history": [{"date": date, "number": version, "summary": "Published"}],
    }
    header = {
        "category": "csaf_vex",
        "csaf_version": "2.0",
        "title": "Flaws in Acme's products",
        "publisher": {"category": "vendor", "name": "Acme PSIRT", "namespace": publisher},
        "tracking": tracking,
    }
    return {"document": header, "product_tree": tree, "vulnerabilities": list(flaws)}


def flaw(cve=CVE, more=None, **statuses):
    return ({"cve": cve} if cve else {}) | ({"product_status": statuses} if statuses else {}) | (more or {})


def product(product_id, name=None, **identifiers):
    helper = {"product_identification_helper": identifiers} if identifiers else {}
    return {"product_id": product_id, "name": name or product_id} | helper


def branch(category, name, *inside):
    return {"category": category, "name": name} | (
        {"product": inside[0]} if "product_id" in inside[0] else {"branches": list(inside)}
    )


def release(product_id, vendor, name, version, **identifiers):
    """Anything but digits and dots is a range."""
    category = "product_version" if version.replace(".", "").isdigit() else "product_version_range"
    leaf = branch(category, version, product(product_id, f"{vendor} {name} {version}", **identifiers))
    return branch("vendor", vendor, branch("product_name", name, leaf))


def inside(part, whole, category="default_component_of"):
    """Its id is `whole:part`."""
    return {
        "category": category,
        "product_reference": part,
        "relates_to_product_reference": whole,
        "full_product_name": product(f"{whole}:{part}"),
    }


def file_hash(digest):
    return [{"filename": "firmware.bin", "file_hashes": [{"algorithm": "sha256", "value": digest}]}]
