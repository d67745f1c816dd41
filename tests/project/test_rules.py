"""Every rule in docs/rules.md has a test case in tests/rules, which is named with words from the rule."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
NOT_RULES = {"Releases", "Not modelled", "How well they predict"}


def words(text):
    return " ".join(re.findall(r"[a-z0-9]+", text.lower()))


def rules(page):
    """The rows of the page's tables, and its paragraphs."""
    for section in re.split(r"^## ", page, flags=re.MULTILINE)[1:]:
        title, *blocks = section.strip().split("\n\n")
        for block in blocks if title not in NOT_RULES else []:
            if block.startswith("|"):
                yield from block.splitlines()[2:]
            elif not block.startswith("#"):
                yield block


def case_names(source):
    for literals in re.findall(r'TEST_CASE\(((?:\s*"[^"]*")+)', source):
        yield "".join(re.findall(r'"([^"]*)"', literals))


def mismatches(page, source):
    """The rules that no case names, and the cases that do not name exactly one rule."""
    found = list(rules(page))
    named = {
        name: [rule for rule in found if f" {words(name)} " in f" {words(rule)} "]
        for name in case_names(source)
    }
    untested = [rule for rule in found if [rule] not in named.values()]
    return untested, [name for name, matches in named.items() if len(matches) != 1]


def test_a_mismatch_shows_either_way():
    page = "# Rules\n\n## A\n\n| Rule |\n|---|\n| It `acks` late. |\n| It acks early. |\n\nIt waits.\n"
    source = 'TEST_CASE("It acks "\n "late", "[rules]") TEST_CASE("It acks") TEST_CASE("It sleeps")'
    assert mismatches(page, source) == (["| It acks early. |", "It waits."], ["It acks", "It sleeps"])


def test_every_rule_has_a_test_and_every_test_a_rule():
    source = "".join(path.read_text() for path in (ROOT / "tests/rules").glob("*_test.cpp"))
    assert mismatches((ROOT / "docs/rules.md").read_text(), source) == ([], [])
