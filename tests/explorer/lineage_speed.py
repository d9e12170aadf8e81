"""Measures the graph at 1,000 nodes in Chromium: `python -m tests.explorer.lineage_speed`."""

import math
import statistics
import time
from itertools import pairwise

from playwright.sync_api import expect

from tests.explorer.graphs import admin_of, demo_in_chromium, graph, post_warehouse, summary
from tests.explorer.pages import LAPTOP, button, page_of, token_of

MOVES = 120
RECORD_FRAMES = """() => {
    window.frameTimes = [];
    const own = frameTimes;
    const tick = (time) => { own.push(time); if (own === frameTimes) requestAnimationFrame(tick) };
    requestAnimationFrame(tick);
}"""
ANSWER_AND_FIRST_NODE = """new MutationObserver((_, observer) => {
    if (!document.querySelector(".node")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => {
        const [walk] = performance.getEntriesByType("resource")
            .filter((each) => each.name.endsWith("/graphql"))
            .sort((one, other) => other.decodedBodySize - one.decodedBodySize);
        window.opening = [walk.duration, performance.now() - walk.responseEnd];
    }));
}).observe(document, { childList: true, subtree: true })"""


def frames(page, name, move):
    page.evaluate(RECORD_FRAMES)
    for step in range(MOVES):
        move(step)
    times = page.evaluate("frameTimes")
    gaps = sorted(later - earlier for earlier, later in pairwise(times))
    print(
        f"{name}: {1000 / statistics.mean(gaps):.0f} frames a second,",
        f"95% within {gaps[len(gaps) * 95 // 100]:.0f} ms,",
        f"{graph(page).locator('.node').count()} nodes in the document",
    )


def drag(page, name):
    def circle(step):
        page.mouse.move(800 + 300 * math.sin(step / 10), 320 + 150 * (1 - math.cos(step / 10)))

    circle(0)
    page.mouse.down()
    frames(page, name, circle)
    page.mouse.up()


def main():
    with demo_in_chromium() as (demo, browser):
        client = admin_of(demo, "large")
        path = page_of(client, post_warehouse(client), tab="lineage", depth="all", ungrouped="true")
        page = browser.new_page(base_url=demo.url, viewport=LAPTOP)
        page.add_init_script(ANSWER_AND_FIRST_NODE)
        page.goto(f"{path}#token={token_of(client)}")
        expect(summary(page)).to_have_text("501 datasets · 499 jobs")
        answer, drawn = page.wait_for_function("() => window.opening").json_value()
        print(f"Opening: {answer:.0f} ms for the answer, then {drawn:.0f} ms to the first frame")

        page.get_by_label("Find in graph").fill("db.l3.t3_50")
        time.sleep(1)
        drag(page, "Dragging, up close")
        frames(page, "Zooming", lambda step: page.mouse.wheel(0, 40 if step % 60 < 30 else -40))
        button(page, "Show the whole graph").click()
        time.sleep(1)
        drag(page, "Dragging, with all in view")


if __name__ == "__main__":
    main()
