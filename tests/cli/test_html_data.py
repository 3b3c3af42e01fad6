"""The data that `jitlens report --html` embeds. test_html.py shows the page in a browser."""

import json
import re

from scripted import fields, use
from written_logs import MS, compiled, load, process, write


def embedded_report(box):
    """As a browser reads it: the element ends at the first closing tag."""
    page = box.tool("report", "--html", "-").stdout
    (text,) = re.findall(r'<script id="report"[^>]*>(.*?)</script', page, re.DOTALL | re.IGNORECASE)
    assert "<!--" not in text
    return json.loads(text)


def events(report):
    return [row["event"] for row in report["events"]]


def test_page_holds_the_summary_findings_and_events_of_the_run(host, box, images):
    host.run(f"{use(images.fatbin(sass=[90]))} {use(images.fatbin(sass=[80]))}")
    shown, report = embedded_report(box), box.report()
    assert fields(events(shown), "verdict") == ["no_binary", "sass"]
    assert fields(shown["findings"], "id") == ["no_binary"]
    assert shown["summary"] == report["summary"]


def test_markup_in_a_name_stays_data(box):
    names = ["</script><b>x", "</SCRIPT >", "<!--<script>", "\"'&amp;@SCRIPT@"]
    write(box, process(), *(compiled(n, name=name) for n, name in enumerate(names, 1)))
    assert sorted(fields(events(embedded_report(box)), "name")) == sorted(names)


def test_large_run_keeps_its_failure_and_then_its_slowest_events(box):
    loads = [load(n, elapsed_ns=n * 7919 % 6000 * MS) for n in range(1, 6000)]
    write(box, process(), *loads, compiled(6000, name="broken.cu", result=6, elapsed_ns=1))
    failure, *slowest = events(embedded_report(box))
    assert failure["name"] == "broken.cu"
    assert fields(slowest, "elapsed_ns") == [n * MS for n in range(5999, 1000, -1)]
