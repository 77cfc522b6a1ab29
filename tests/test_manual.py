"""What we tell people to type must mean the same in sh, cmd and PowerShell."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SINGLE_QUOTED = re.compile(r"(^|[ =(`])'[^' ][^']*'($|[ ,.)`])")
FAULTS = {
    "cmd does not read single quotes": SINGLE_QUOTED,
    "only sh expands a tilde": re.compile(r"[ =]~/"),
    "each shell has its own variables": re.compile(r"\$[\w({]|%\w+%|^\w+=\S* "),
    "each shell has its own line continuation": re.compile(r"[\\^`]$"),
    "cmd passes a comment on as arguments": re.compile(r"\S +# "),
    "Windows PowerShell has no && and no trailing &": re.compile(r" &&? | &$"),
    "PowerShell hands this to the .cmd launcher without its quotes": re.compile(r' "[^" ]*[<>|&][^" ]*"'),
}
ONLY_ON_UNIX = ("make ", "sh ", "sha256sum ", "eval ")
NOT_FOR_A_SHELL = re.compile(r"\b(SELECT|INSERT|UPDATE|CREATE|DELETE|PRAGMA|WHERE|CAST)\b|-src |-uri |\[\^")


def faults(command):
    return [why for why, pattern in FAULTS.items() if pattern.search(command)]


def commands(page):
    """The lines of shell blocks, and the spans of code that name the program or an option."""
    for language, block in re.findall(r"(?ms)^```(sh|console)\n(.*?)^```", page):
        lines = block.splitlines()
        yield from lines if language == "sh" else (line[2:] for line in lines if line.startswith("$ "))
    spans = re.findall(r"`([^`\n]+)`", re.sub(r"(?ms)^```.*?^```", "", page))
    yield from (span for span in spans if re.match(r"ingest-kit |'.*'$|(.* )?--?[a-zA-Z][\w-]* ", span))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_commands_suit_every_shell(page):
    typed = [line for line in commands(page.read_text(encoding="utf-8")) if not line.startswith(("#", *ONLY_ON_UNIX))]
    assert {line: faults(line) for line in typed if faults(line)} == {}


def test_no_help_text_remedy_or_guide_puts_an_argument_in_single_quotes():
    texts = [(ROOT / "kit/portable/templates/guide.txt").read_text(encoding="utf-8")]
    for source in (ROOT / "kit").rglob("*.py"):
        nodes = ast.walk(ast.parse(source.read_bytes()))
        texts += [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    lines = [line for text in texts if not NOT_FOR_A_SHELL.search(text) for line in text.splitlines()]
    # SQL quotes plain words. An argument is quoted for the signs in it.
    quoted = [(line, found[0]) for line in lines for found in SINGLE_QUOTED.finditer(line)]
    assert [line for line, argument in quoted if re.search(r"[<>*|;&]", argument) or "ingest-kit " in line] == []


@pytest.mark.parametrize(
    "arguments",
    ["--version '<2.17'", '--version "<2.17"', "--root-key ~/a.key", "--store $STORE", "drop \\", "drop  # a folder"],
)
def test_a_command_for_one_shell_is_noticed(arguments):
    (command,) = commands(f"```sh\ningest-kit run {arguments}\n```\n")
    assert len(faults(command)) == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_page_and_a_heading(page):
    def anchors(target):
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8"))
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    def is_broken(name, anchor):
        target = page.parent / name if name else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if is_broken(*link)] == []
