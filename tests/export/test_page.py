"""The page, in Chromium."""

import pandas as pd
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from orangecontrib.cliff.schema.spelling import match_values
from tests.export.models import CLASSES, NAMES, TEXTS, example, loans
from tests.export.programs import chromium

FORM = """return controls.map((control, at) => [features[at].name, control.type,
    [...control.options ?? []].slice(1).map(each => each.textContent)])"""
ENTER = """return arguments[0].map((row, number) => {
    controls.forEach((control, at) => control.options ? control.selectedIndex = row[at]
        : control.value = row[at]);
    if (number === 2) update();
    return predict(features.map((feature, at) => read(feature, controls[at])[0]));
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
    if options:
        return 0 if pd.isna(value) else int(match_values(options, [str(value), *options])[0]) + 1
    if pd.isna(value):
        return ""
    return str(value) if kind == "text" else value.isoformat()[: 10 if kind == "date" else 19]


def text(browser, name):
    return browser.find_element("id", name).text


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


@pytest.mark.parametrize("name", NAMES)
def test_it_predicts_as_the_model_does(name, browser, show):
    case = example(name)
    show(case.model)
    form = browser.execute_script(FORM)
    form = [(a, b, ["0", "1"] if options == ["no", "yes"] else options) for a, b, options in form]
    rows = case.frame.astype(object).to_dict("records")
    entries = [[entry(row[label], *control) for label, *control in form] for row in rows]
    found = [
        {"prediction": case.classes[each["result"]] if case.classes else each["result"]}
        | {"case": each["shares"].index(max(each["shares"])) + 1}
        | {f"P({c})": p for c, p in zip(case.classes, each.get("chances", ()), strict=True)}
        | dict(zip(["low", "high"], each.get("ends", ()), strict=False))
        for each in browser.execute_script(ENTER, entries)
    ]
    case.check(pd.DataFrame(found))


def test_text_stays_text(browser, show):
    case = example("awkward classes")
    show(case.model)
    form = {label: options for label, _, options in browser.execute_script(FORM)}
    assert set(form) == set(case.frame)
    assert set(form["</script>"]) == {*TEXTS, "(any other)"}
    browser.find_element("css selector", "input[type=text]").send_keys("1")
    assert all(name in text(browser, "chances") for name in CLASSES)
    assert len(browser.find_elements("tag name", "script")) == 1


def test_an_application_at_the_counter(browser, show):
    show(loans())
    assert text(browser, "verdict") == "Fill in a field to begin."
    assert "from 2 training rows" in text(browser, "facts")
    assert text(browser, "note-0") == "A blank counts against good, and towards bad."
    press(browser, Keys.TAB, "110", Keys.TAB, "yes", Keys.TAB, "no")
    assert [text(browser, f"points-{at}") for at in range(3)] == ["20 pts", "25 pts", "8 pts"]
    assert text(browser, "total").startswith("Total: 53 points. From 40 on")
    assert text(browser, "verdict") == f"Status = bad ({100 / (1 + 2**-1.3):.1f} %)"
    # The total must fall below 40, and Income takes off 0.4 points a unit.
    assert text(browser, "turns").splitlines()[1:] == ["Income: 143", "Records: no"]
    press(browser, Keys.TAB, Keys.ENTER)
    later = "setTimeout(() => arguments[0](byId('verdict').textContent), 50)"
    assert browser.execute_async_script(later) == "Fill in a field to begin."


@pytest.mark.parametrize("language", ["en-US", "de-DE"])
def test_typing_is_read_rightly_or_flagged(language, browser, show):
    override = {"userAgent": "", "acceptLanguage": language}
    override["userAgent"] = browser.execute_script("return navigator.userAgent")
    browser.execute_cdp_cmd("Emulation.setUserAgentOverride", override)
    show(loans())
    field = browser.find_element("id", "feature-0")
    typed = {"70,5": "35.8 pts", "70.5": "35.8 pts", "2k": "", "1 1/2": "", "1,500": ""}
    typed |= {"100.000": "24 pts" * (language == "en-US"), "-1500": "40 pts"}
    for keys, points in typed.items():
        field.clear()
        field.send_keys(keys)
        assert text(browser, "points-0") == points, keys
        assert (text(browser, "verdict") == "Correct Income first.") == (not points)
    assert text(browser, "note-0") == "Check this: the model knows only 0 to 1000."
    ActionChains(browser).scroll_from_origin(ScrollOrigin.from_element(field), 0, 120).perform()
    assert field.get_property("value") == "-1500"


def test_a_number_has_a_range_and_says_what_to_add(browser, show):
    case = example("price list")
    show(case.model)
    press(browser, Keys.TAB, "1")
    assert text(browser, "range").startswith("In 80 of 100")
    assert text(browser, "wanted").splitlines()[:3] == [
        "To narrow the range, add",
        *case.frame.columns[1:3],
    ]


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
