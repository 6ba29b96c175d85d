import re

import pytest

from tests.docs.pages import prose
from tests.examples.running import ROOT

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = (ROOT / page).parent / path if path else ROOT / page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES)
def test_every_link_within_the_project_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_every_path_that_a_page_names_exists():
    pattern = r"`((?:src|tests|benchmarks|examples|fuzz|deploy)/[\w./-]+)`"
    paths = {path for page in PAGES for path in re.findall(pattern, prose(page))}
    assert paths
    assert {path for path in paths if not (ROOT / path).exists()} == set()
