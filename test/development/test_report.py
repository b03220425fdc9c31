import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from khepera_devrl.development.recordings.formats import SHIPPED


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
    if not program and not os.environ.get("CI"):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def show(browser, report):
    """The page's text and the names of its pictures, once all have loaded from the file itself."""
    page, requests = browser.new_page(viewport={"width": 400, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(report.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return page.inner_text("body"), page.evaluate("[...document.images].map(image => image.alt)")


def test_a_runs_report_shows_curve_policy_map_and_animation(browser, learned_run):
    text, pictures = show(browser, learned_run / "report.html")
    assert "grew to 5 actions" in text
    assert pictures == [
        "Learning curve",
        "Policy before growth",
        "Policy by heading",
        "The map's prototypes",
        "Animation from the robot's camera",
    ]


def test_a_datasets_report_shows_coverage_and_keeps_names_as_text(browser, cli, tmp_path):
    dataset = shutil.copy(SHIPPED, tmp_path / "<img src=x>.csv")
    cli.json("learn", "--dataset", dataset, "--out", tmp_path / "<b>run")
    text, _ = show(browser, tmp_path / "<b>run" / "report.html")
    for words in (
        "<img src=x>.csv",
        "<b>run",
        "Coverage",
        "Held-out Bellman error",
        "Simulated score",
    ):
        assert words in text
