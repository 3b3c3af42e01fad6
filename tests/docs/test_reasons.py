"""The manual lists exactly the names that the code can give."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def rows(page, heading):
    """The cells of each table row that starts with a name, from `heading` to the next like it."""
    section = (ROOT / "docs" / page).read_text().split(f"{heading}\n")[1].split("\n## ")[0]
    lines = re.findall(r"^\| `\w+` \|.*", section, re.MULTILINE)
    return [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines]


def names(table):
    return sorted(row[0] for row in table)


def test_every_reason_has_a_cause_and_a_remedy():
    lists = "".join(path.read_text() for path in (ROOT / "common/base/reasons").glob("*.h"))
    table = rows("reasons.md", "## Reasons")
    assert names(table) == sorted(re.findall(r'\bX\(\w+,[\s\\]*"(\w+)"', lists))
    assert table
    assert [row for row in table if len(row) != 3 or not all(row)] == []


def test_every_verdict_is_listed(box):
    verdicts = box.report()["summary"]["verdicts"]
    assert names(rows("reasons.md", "## Verdicts")) == sorted(verdicts)


def test_every_field_of_the_log_is_described():
    schema = (ROOT / "common/log/schema.h").read_text()
    fields = set(re.findall(r"\bX\((\w+)\)", schema))
    table = re.findall(r"^\| `.*", (ROOT / "docs/log.md").read_text(), re.MULTILINE)
    leading = {name for row in table for name in re.findall(r"`(\w+)`", row.split("|")[1])}
    quoted = " ".join(re.findall(r"`([^`]*)`", "\n".join(table)))
    assert fields - set(re.findall(r"\w+", quoted)) == set()
    assert leading - fields == set()
    assert fields


def test_every_cause_of_a_miss_is_listed():
    causes = re.findall(r'\[MISS_\w+\] = "(\w+)"', (ROOT / "common/cache/miss.c").read_text())
    assert names(rows("misses.md", "# Why it missed")) == sorted(causes)
