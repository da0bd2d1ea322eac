"""The page, in Chromium."""

import numpy as np
import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys

from orangecontrib.cliff.schema.spelling import match_values
from tests.export.models import CLASSES, NAMES, TEXTS, asked, example
from tests.export.programs import chromium

FORM = """return [...document.querySelectorAll("label")].map(({ textContent, control }) =>
    [textContent, control.type,
    [...control.options ?? []].slice(1).map(each => each.textContent)])"""
READ = """const read = id => [...document.getElementById(id).rows].map(row =>
    [row.cells[0].textContent, +row.querySelector("data").value]);
const shown = () => [document.querySelector("#verdict data").value, read("chances"),
    read("reasons"), document.querySelector("#nearest b").textContent];
"""
ENTER = """return arguments[0].map(row => {
    document.querySelectorAll("label").forEach(({ control }, at) => control.value = row[at]);
    document.forms[0].dispatchEvent(new Event("input"));
    return shown();
})"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture
def show(browser, tmp_path):
    def show(model):
        model.export(tmp_path / "model.html")
        browser.get((tmp_path / "model.html").as_uri())

    yield show
    # An error in the script shows here, and so does anything that the page tried to load.
    assert browser.get_log("browser") == []


def entry(value, kind, options):
    if pd.isna(value):
        return ""
    if options:
        place = match_values(options, [str(value), *options])[0]
        return "" if place < 0 else str(place)
    return str(value) if kind == "number" else value.isoformat()[: 10 if kind == "date" else 19]


def results(shown):
    rows = [
        {"prediction": verdict, "case": title.split(":")[0].removeprefix("Case ")}
        | {f"P({name})": chance for name, chance in chances}
        for verdict, chances, _, title in shown
    ]
    return pd.DataFrame(rows)


@pytest.mark.parametrize("name", NAMES)
def test_it_predicts_and_explains_as_the_model_does(name, browser, show):
    case = example(name)
    show(case.model)
    form = browser.execute_script(FORM)
    rows = case.frame.astype(object).to_dict("records")
    entries = [[entry(row[label], *control) for label, *control in form] for row in rows]
    shown = browser.execute_script(READ + ENTER, entries)
    case.check(results(shown))
    if name == "underflow":
        # The model's own reasons are approximate where a single cost runs into the hundreds.
        return
    for typed, (_, _, reasons, _), wanted in zip(entries, shown, case.reasons, strict=True):
        close = {"abs": 1e-5, "rel": 1e-6}
        largest = [size for size in sorted(abs(wanted), reverse=True)[:10] if size and any(typed)]
        sizes = [abs(size) for _, size in reasons]
        assert sizes + [0] * (10 - len(sizes)) == pytest.approx(
            largest + [0] * (10 - len(largest)), **close
        )
        for text, size in reasons:
            (at,) = (
                at
                for at, column in enumerate(case.frame)
                if text.startswith((f"{column} = ", f"{column} is unknown"))
            )
            assert size == pytest.approx(wanted[at], **close)


def test_text_stays_text(browser, show):
    case = example("awkward classes")
    show(case.model)
    form = browser.execute_script(FORM)
    assert [label for label, _, _ in form] == list(case.frame)
    assert set(form[2][2]) == set(TEXTS)
    assert {name for name, _ in browser.execute_script(READ + "return shown()")[1]} == set(CLASSES)
    assert len(browser.find_elements("tag name", "script")) == 1


def test_it_works_by_keyboard(browser, show):
    case = example("100 cases")
    show(case.model)
    empty = browser.execute_script(READ + "return shown()")
    keys = [Keys.TAB, "-1.25", Keys.TAB, "1e", Keys.TAB, "0", Keys.ENTER]
    ActionChains(browser).send_keys(*keys).perform()
    wanted = asked(case.model, pd.DataFrame({"f0": [-1.25], "f1": [np.nan], "f2": [0.0]}))
    wanted.check(results([browser.execute_script(READ + "return shown()")]))
    assert "counts as unknown" in browser.find_element("id", "note-1").text
    browser.find_element("tag name", "button").send_keys(Keys.ENTER)
    later = "setTimeout(() => arguments[0](shown()), 50)"
    assert browser.execute_async_script(READ + later) == empty


def test_it_fits_a_phone(browser, show):
    metrics = {"width": 320, "height": 600, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    show(example("awkward classes").model)
    page = browser.find_element("tag name", "html")
    widths = page.get_property("scrollWidth"), page.get_property("clientWidth")
    is_in_sight = browser.find_element("id", "ticker").is_displayed()
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert widths[0] == widths[1] <= 320
    assert is_in_sight
