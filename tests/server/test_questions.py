import jsonschema

import kit
from kit.server.questions import QUESTIONS
from tests.documents import cyclonedx
from tests.server.serving import READER, serving

ASKED = {
    "/v1/products?all=true": ("product", "list", "--all"),
    "/v1/list": ("list",),
    "/v1/list?rejected=true": ("list", "--rejected"),
    "/v1/list?gaps=true": ("list", "--gaps"),
    "/v1/show?ref=gateway@2.0.0": ("show", "gateway@2.0.0"),
    "/v1/diff?before=gateway": ("diff", "gateway"),
    "/v1/diff?before=new.json&after=old.json": ("diff", "new.json", "old.json"),
    "/v1/scan?product=gateway&severity=low&since=0": ("scan", "gateway", "--severity", "low", "--since", "0"),
    "/v1/history": ("history",),
    "/v1/history/1": ("history", "1"),
    "/v1/find?term=ms&term=log4j-core&product=gateway": ("find", "ms", "log4j-core", "--product", "gateway"),
}


def fill(site):
    newer = cyclonedx(components=cyclonedx()["components"][1:], dependencies=[])
    newer["metadata"]["component"]["version"] = "2.0.0"
    for name, content in {
        "old.json": cyclonedx(),
        "new.json": newer,
        "other.json": cyclonedx("o"),
        "x.json": "{",
    }.items():
        site.write(name, content)
    site.ingest()
    kit.open(site.store).product_retire("o")


def test_each_answer_is_the_commands_lines_and_is_as_described(site):
    fill(site)
    with serving(site) as server:
        described = server.ask("GET", "/openapi.json").json
        for address, command in ASKED.items():
            answer = server.ask("GET", address, token=READER)
            assert (answer.status, answer.body) == (200, site.run(*command, "--json").stdout)
            path = address.partition("?")[0].replace("/1", "/{number}")
            content = described["paths"][path]["get"]["responses"]["200"]["content"][answer.headers["Content-Type"]]
            check = jsonschema.Draft202012Validator(content["x-itemSchema"] | {"components": described["components"]})
            assert answer.lines and all(map(check.is_valid, answer.lines))
            assert server.ask("GET", address, token=None).refusal == (401, "E4007")
        for address in "/v1/show", "/v1/show?ref=gateway", "/v1/history/x", "/v1/list?gap=true":
            assert server.ask("GET", address).refusal == (400, "E4001")
        for address in "/v1/show?ref=absent", "/v1/history/99":
            assert server.ask("GET", address).refusal == (404, "E4002")


def test_each_question_can_be_cancelled(site):
    fill(site)
    cancelled, needed = (
        kit.open(site.store).cancellable(lambda: True),
        {"terms": ("ms",), "ref": "o", "before": "o", "number": 1},
    )
    for question in QUESTIONS:
        try:
            lines = list(
                question(**{k: v for k, v in needed.items() if k in question.__struct_fields__}).lines(cancelled)
            )
        except kit.KitError as error:
            lines = error.code
        assert lines == "E4011"
