"""A case model as one web page, which works the cards with no network."""

import json
from datetime import date
from html import escape
from string import Template
from typing import Any

import numpy as np

from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.cases.figures import scored_case
from orangecontrib.cliff.core.cases.printing import as_html
from orangecontrib.cliff.core.cases.ranges import LEVEL
from orangecontrib.cliff.export.formulas import cutoff_of, template

_PARTS = "traits", "starts", "outcomes", "link", "floor", "blend"


def as_page(model: Description) -> str:
    """Return the page."""
    mixture = model.mixture
    ranges = model.figures.ranges
    data = {
        **{key: getattr(mixture, key) for key in _PARTS},
        "target": {key: getattr(model.target, key) for key in ("name", "values", "is_time")},
        "features": [_feature(model, at) for at in mixture.lookups],
        "means": model.figures.mean_amounts,
        "cutoff": cutoff_of(model),
        "scored": scored_case(mixture),
        "mark": model.pass_mark,
        "range": ranges and {"level": LEVEL, **ranges.rule()._asdict()},
    }
    text = json.dumps(data, default=lambda x: x.tolist() if hasattr(x, "tolist") else vars(x))
    printout = model.printout(is_whole=True)
    untested = ["It has not been tested on new rows, so how often it is right is not known."]
    facts = printout.headlines + ([] if model.figures.quality else untested)
    return Template(template("page.html")).substitute(
        target=escape(model.target.name),
        facts=escape(" ".join(facts)).replace(" %", "&nbsp;%"),
        date=date.today(),
        cards=as_html(printout._replace(headlines=[])),
        # With a plain "<", a name could end the script.
        model=text.replace("<", "\\u003c"),
        style=template("page.css"),
        script=template("page.js"),
    )


def _feature(model: Description, feature: int) -> dict[str, Any]:
    """Describe a field of the form."""
    field = model.fields[feature]
    values = model.mixture.lookups[feature].values
    options = [(at, field.values[int(at)]) for at in values] if field.values else None
    # The range is rounded outwards, since its ends are single rows' values.
    known = [field.low, field.high]
    if 0 < (span := field.high - field.low) < np.inf:
        step = 10 ** np.floor(np.log10(span / 3))
        known = [np.floor(field.low / step) * step, np.ceil(field.high / step) * step]
    found = {"index": feature, "name": field.name, "is_time": field.is_time}
    return {**found, "values": values, "options": options, "known": known}
