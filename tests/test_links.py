"""Every link of the manual, and every page that the source names, leads somewhere."""

import re
import subprocess

import pytest

from tests.support.parts import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if "://" not in link]


def exists(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_has_its_file_and_heading(page):
    assert [link for link in links(page) if not exists(link, page)] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links(PAGES[0])}
    assert set(PAGES[1:]) <= linked


def test_each_page_that_a_message_or_comment_names_exists():
    folders = "configs", "deploy", "detectors", "fleet", "pipeline", "vlm"
    search = ["grep", "-rIohE", r"docs/[a-z-]+\.md(#[a-z-]+)?", *folders]
    named = subprocess.run(search, cwd=ROOT, check=True, capture_output=True, text=True).stdout.split()
    assert [link for link in named if not exists(link, PAGES[0])] == []
