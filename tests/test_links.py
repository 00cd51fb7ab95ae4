"""Every relative link in the README and the manual leads to a file, and to a heading if it names one."""

import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@cache
def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def links(page):
    for block in blocks(page):
        for token in block.children or ():
            if address := token.attrGet("href") or token.attrGet("src"):
                yield address


def anchors(page):
    """As GitHub makes them: lower case, with no punctuation, and with hyphens for spaces."""
    for opening, heading in pairwise(blocks(page)):
        if opening.type == "heading_open":
            text = "".join(token.content for token in heading.children)
            yield re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-")


def is_broken(page, link):
    address = urlsplit(link)
    if address.scheme or address.netloc:
        return False
    target = page.parent / unquote(address.path) if address.path else page
    if not target.exists():
        return True
    return bool(address.fragment) and unquote(address.fragment) not in anchors(target)


def broken_links(page):
    return [link for link in links(page) if is_broken(page, link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_picture_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The site's `own` camera\n\n[good](#the-sites-own-camera) [outside](https://example.org/a.md)\n\n"
        "[file](gone.md) ![picture](gone.png)\n\n| table |\n|---|\n| [heading](page.md#gone) |\n"
    )
    assert broken_links(page) == ["gone.md", "gone.png", "page.md#gone"]
