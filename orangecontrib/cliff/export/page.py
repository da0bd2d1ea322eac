"""A case model as one web page, which predicts and explains with no network."""

import json
from collections.abc import Sequence
from html import escape
from pathlib import Path
from string import Template

from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.explaining.marginals import Marginal
from orangecontrib.cliff.core.explaining.reasons import trial_values
from orangecontrib.cliff.core.fields import value_text


def as_page(model: Description, marginals: Sequence[Marginal]) -> str:
    """Return the page, given the training values of each of the model's features."""
    mixture, features = model.mixture, []
    own = mixture.prototypes.storage.dense_columns(mixture.used).T
    for table, values in zip(mixture.tables, own, strict=True):
        field = model.fields[table.feature]
        trial = trial_values(marginals[table.feature], table.is_categorical)
        features.append(
            {
                "name": field.name,
                "categories": [
                    name if at in table.points else "" for at, name in enumerate(field.values)
                ],
                "isTime": field.is_time,
                "points": table.points.tolist(),
                "costs": table.rows.tolist(),
                "importance": table.importance,
                "trials": list(zip(trial.values.tolist(), trial.shares.tolist(), strict=True)),
                "ofCases": [
                    value_text(field, v) if v in table.points or not field.values else "?"
                    for v in values
                ],
            }
        )
    data = {
        "target": model.target.name,
        "classes": model.target.values,
        "isTime": model.target.is_time,
        "biases": mixture.biases.tolist(),
        "shares": mixture.shares.tolist(),
        "outcomes": mixture.outcomes.reshape(len(model.cards), -1).tolist(),
        "features": features,
    }
    page, style, script = (
        (Path(__file__).parent / "templates" / f"page.{kind}").read_text(encoding="utf-8")
        for kind in ("html", "css", "js")
    )
    return Template(page).substitute(
        target=escape(model.target.name),
        summary=escape(model.summary),
        cards="\n".join(f"<article>{card_html(card)}</article>" for card in model.card_texts()),
        # With a plain "<", a name could end the script.
        model=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        style=style,
        script=script,
    )
