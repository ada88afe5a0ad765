"""Reading a page as a user would, in Chromium."""

import csv
import io
from pathlib import Path

import pytest

LOCAL = ("file:", "data:", "blob:", "http://127.0.0.1")
UNFOLD = "document.querySelectorAll('details').forEach(d => d.open = true)"


class Browser:
    def __init__(self, chromium):
        self.chromium, self.problems = chromium, []

    def open(self, file, width=1280):
        page = self.chromium.new_page(viewport={"width": width, "height": 900})
        page.on("console", lambda said: said.type == "error" and self.problems.append(said.text))
        page.on("pageerror", self.problems.append)
        page.on("request", lambda r: r.url.startswith(LOCAL) or self.problems.append(r.url))
        page.goto(Path(file).absolute().as_uri())
        page.wait_for_function(
            "() => [...document.querySelectorAll('.chart')].every(c => c.querySelector('svg'))"
        )
        return page


def downloaded(page, link):
    with page.expect_download() as started:
        link.dispatch_event("click")
    page.wait_for_timeout(110)  # Chromium allows ten downloads a second
    return Path(started.value.path()).read_bytes()


def view(explorer):
    """The rows of the table below an explorer's chart."""
    cells = "rows => rows.map(row => [...row.children].map(cell => cell.textContent))"
    header, *rows = explorer.locator("tr").evaluate_all(cells)
    return [dict(zip(header, row, strict=True)) for row in rows]


def tooltip(page, explorer):
    """That of the first point of the first curve."""
    point = explorer.locator(".scatterlayer .point").first
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    explorer.locator(".hovertext").first.wait_for()
    return explorer.locator(".hovertext tspan.line").all_text_contents()


def use_everything(page):
    """Follows every link within the page, and tries every choice of every explorer."""
    targets = page.eval_on_selector_all("a[href^='#']", "links => links.map(a => a.hash)")
    for target in dict.fromkeys(targets):
        page.locator(f"a[href='{target}']").first.dispatch_event("click")
        assert page.locator(f"[id='{target[1:]}']").is_visible(), target
    page.evaluate(UNFOLD)
    for link in page.locator("a[download]").all():
        name, content = link.get_attribute("download"), downloaded(page, link)
        if name.endswith(".pdf"):
            assert content.startswith(b"%PDF"), name
        else:
            assert len(list(csv.reader(io.StringIO(content.decode())))) > 1, name
    assert page.locator("img").count() == page.locator("a[download$='.pdf']").count() > 0
    for explorer in page.locator(".explorer").all():
        for select in explorer.locator("select").all():
            for index in reversed(range(select.locator("option").count())):
                select.select_option(index=index, force=True)
                assert explorer.locator("tr").count() > 1
        line, across, *numbers = tooltip(page, explorer)
        axis, place = across.split(": ")
        (row,) = (r for r in view(explorer) if (next(iter(r.values())), r[axis]) == (line, place))
        assert numbers == [f"{name}: {value}" for name, value in list(row.items())[2:]]
    for width in (800, 1280):
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_function(f"() => document.documentElement.scrollWidth <= {width}")


def shown(value, digits=3):
    return pytest.approx(value, abs=0.51 * 10**-digits)
