"""Short ways to read a document and look at what came of it."""

import json

from bench.format_inputs import WRITERS, packages
from tests.judging import judge


def sample(format_name, count=3):
    return WRITERS[format_name].write(packages(count))


def sample_json(format_name, count=3):
    return json.loads(sample(format_name, count))


def accepted(content, name="sbom"):
    result, record = judge(content, name)
    assert record, result
    return record


def rejected(content, name="sbom"):
    error, record = judge(content, name)
    assert not record
    return error


def warnings(content):
    return [warning["code"] for warning in judge(content)[0]["warnings"]]


def faults(error):
    assert error["code"] == "E2008", error
    return [(fault["path"], fault["code"].removeprefix("schema_")) for fault in error["errors"]]


def position(error):
    assert error["code"] == "E2008", error
    [fault] = error["errors"]
    assert fault["code"] == "syntax_invalid"
    return fault["line"], fault["column"]


def unmapped(record):
    return [(entry["path"], entry["reason"], entry["value"]) for entry in record["unmapped"]]


def named(record, name):
    [package] = [entry for entry in record["components"] + record["extraComponents"] if entry["name"] == name]
    return package


def edges(record, key="name"):
    """Each dependency as a pair of the packages' `key`."""
    names = {entry.get("ref"): entry[key] for entry in [*record["components"], *filter(None, [record["subject"]])]}
    return {(names.get(entry["ref"]), names.get(ref)) for entry in record["dependencies"] for ref in entry["dependsOn"]}
