"""The system's Chromium, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.parts import program

PATIENCE_MS = 60_000
"""Generous: it ends a hang and times nothing."""


@contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-gpu"])
        yield browser
        browser.close()


@contextmanager
def tab(browser, url, **options):
    """A page in a fresh profile. A script error or a breach of the security policy fails the test."""
    problems = []
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.goto(url)
        yield page
    assert problems == [], problems


def point_at(chart, share):
    """Moves the pointer to a share of the width of a chart's plot."""
    plot = chart.locator(".u-over")
    plot.hover(position={"x": share * plot.bounding_box()["width"], "y": 40})
