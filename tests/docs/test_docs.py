"""The manual's settings, commands and links are those that exist."""

import json
import re

import pytest
from harness import SOURCE

PAGES = [
    SOURCE / "README.md",
    *sorted((SOURCE / "docs").glob("*.md")),
    *(SOURCE / folder / "README.md" for folder in ("shim", "tools", "tests")),
]


def name_of(page):
    return str(page.relative_to(SOURCE))


def test_every_setting_is_listed_with_its_default(box):
    text = (SOURCE / "docs/settings.md").read_text()
    listed = dict(re.findall(r"^\| `(JITLENS_\w+)` \|.*\| (.*) \|$", text, re.MULTILINE))
    settings = json.loads(box.tool("config", "--json").stdout)["settings"]
    assert sorted(listed) == sorted(row["name"] for row in settings)
    for row in settings:
        if row["origin"] == "default" and row["value"]:
            assert listed[row["name"]].startswith(f"`{row['value']}`"), row["name"]


def test_every_command_is_listed(box):
    text = (SOURCE / "docs/commands.md").read_text().split("\n## ")[0]
    commands = re.findall(r"^  ([a-z]+) ", box.tool("--help").stdout, re.MULTILINE)
    assert sorted(re.findall(r"^\| \[?`(\w+)", text, re.MULTILINE)) == sorted(commands)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text())
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    assert page == PAGES[0] or name_of(page) in PAGES[0].read_text()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_named_source_files_exist(page):
    paths = re.findall(
        r"[` ]((?:shim|common|tools|tests|scripts)/[\w./*-]*[\w*])", page.read_text()
    )
    assert [path for path in paths if not any(SOURCE.glob(path))] == []


def test_pages_that_comments_name_exist():
    sources = [
        path for top in ("shim", "common", "tools") for path in SOURCE.glob(f"{top}/**/*.[ch]")
    ]
    named = {page for path in sources for page in re.findall(r"docs/\w+\.md", path.read_text())}
    assert named
    assert [page for page in named if not (SOURCE / page).exists()] == []
