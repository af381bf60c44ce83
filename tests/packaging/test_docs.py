import re

import pytest

from rankwire.plugins.registry import REGISTRY
from tests.support.api import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def parse_sections(page):
    """Return the text of each section of `page`, by the anchor of its heading."""
    parts = re.split(r"^#+ (.+)$", page.read_text(), flags=re.MULTILINE)[1:]
    return {
        re.sub(r"[^-\w ]", "", title.lower()).replace(" ", "-"): text
        for title, text in zip(parts[::2], parts[1::2], strict=True)
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in parse_sections(target)


@pytest.mark.parametrize("name", REGISTRY)
def test_plugin_section_lists_all_flags(name):
    page = ROOT / f"docs/{'recovery' if name == 'restart' else name}.md"
    text = parse_sections(page if page.exists() else ROOT / "docs/plugins.md")[name]
    assert set(REGISTRY[name].flags_model.get_field_names_by_alias()) <= set(re.findall(r"`--([-\w]+)", text))
