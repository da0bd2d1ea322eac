"""The way from the cards' sums to the results, which SQL and a workbook spell nearly alike."""

from collections.abc import Iterator, Sequence
from configparser import ConfigParser
from pathlib import Path
from string import Template

import numpy as np

from orangecontrib.cliff.core.cases.description import Description
from orangecontrib.cliff.core.cases.traits import COMMON, Trait
from orangecontrib.cliff.core.model import Cutoff

# SQLite and Excel allow a function only a few more arguments than this.
_MOST_ARGUMENTS = 100


def template(name: str) -> str:
    """Return the text of a template."""
    return (Path(__file__).parent / "templates" / name).read_text("utf-8")


def cutoff_of(model: Description) -> Cutoff | None:
    """Return a cut-off for any two classes, so that no rounding decides a tie."""
    if model.mixture.cutoff or len(model.target.values) != 2:
        return model.mixture.cutoff
    return Cutoff(0, 0.5, 1)


class Formulas:
    """Writes a model in one section's language of `forms.ini`, which explains the short names."""

    def __init__(self, model: Description, language: str) -> None:
        parser = ConfigParser(interpolation=None)
        parser.read_string(template("forms.ini"))
        self.pieces = {k: text.replace("\\n", "\n     ") for k, text in parser[language].items()}
        self.model = model
        self.mixture = model.mixture
        self.cases = range(1, len(model.mixture.starts) + 1)
        self.floors = [str(model.mixture.floor)] if np.isfinite(model.mixture.floor) else []

    def form(self, name: str, x: object = "", **more: object) -> str:
        """Return a piece of the language, with its arguments."""
        return Template(self.pieces[name]).substitute(self.pieces, x=x, **more)

    def text(self, text: str) -> str:
        """Return what stands for a text."""
        raise NotImplementedError

    def highest(self, prefix: str, count: int) -> str:
        """Return the number of the first of some numbered columns that is the highest."""
        names = [f"{prefix}{at + 1}" for at in range(count)]
        branches = " ".join(f"WHEN {name} THEN {at}" for at, name in enumerate(names, 1))
        return self.form(
            "highest", prefix, count=count, top=self.greatest(names), branches=branches
        )

    def greatest(self, terms: Sequence[str]) -> str:
        """Return the greatest of some terms."""
        if len(terms) > _MOST_ARGUMENTS:
            terms = [self.greatest(terms[::2]), self.greatest(terms[1::2])]
        return self.form("greatest", ", ".join(terms)) if len(terms) > 1 else terms[0]

    def amount(self, amount: float, is_adjustment: bool) -> str:
        """Return an amount as the card has it, so that a factor can be recognised."""
        is_factor = is_adjustment and self.mixture.link == "log"
        return f"LN({np.exp(amount):.14g})" if is_factor else f"{amount:.15g}"

    def sums(self) -> Iterator[tuple[str, float, bool, list[Trait]]]:
        """Yield each sum's name, its start, whether it adjusts a number, and its traits."""
        starts = [(f"s{k}", self.mixture.starts[k - 1], False, k - 1) for k in self.cases]
        if not self.mixture.has_classes:
            starts += [(f"y{k}", self.mixture.outcomes[k - 1], True, k - 1) for k in self.cases]
            starts.append(("common", 0, True, COMMON))
        for name, start, is_adjustment, case in starts:
            traits = [t for t in self.mixture.traits if t.is_adjustment == is_adjustment]
            yield name, start, is_adjustment, [t for t in traits if t.case == case]

    def blanks(self) -> Iterator[tuple[str, Sequence[float]]]:
        """Yield the name of each sum over the blank features, and their amounts in it."""
        if self.mixture.blend:
            yield "lacking", self.mixture.blend.importances.tolist()
        if self.model.figures.ranges:
            yield "widening", (self.model.figures.ranges.rule().blanks ** 2).tolist()

    def steps(self) -> Iterator[dict[str, str]]:
        """Yield the further columns by name. Each step uses only the earlier ones."""
        yield {"best": self.greatest([f"s{k}" for k in self.cases])}
        yield {f"w{k}": self.form("weight", k) for k in self.cases}
        total = " + ".join(f"w{k}" for k in self.cases)
        shares = {f"m{k}": f"w{k} / ({total})" for k in self.cases}
        if blend := self.mixture.blend:
            for name, usual in zip(shares, blend.shares.tolist(), strict=True):
                shares[name] = self.form("blend", shares[name], usual=usual)
        yield shares
        nearest = {"nearest": self.highest("m", len(self.cases))}
        if not self.mixture.has_classes:
            mean = " + ".join(["common", *(f"m{k} * y{k}" for k in self.cases)])
            yield {"mean": self.greatest([self.form(self.mixture.link, mean), *self.floors])}
            yield {"prediction": "mean", **nearest, **self._ends()}
            return
        chances = {}
        for at, outcomes in enumerate(self.mixture.outcomes.T, 1):
            terms = [f"{y:.15g} * m{k}" for k, y in enumerate(outcomes, 1) if y]
            chances[f"p{at}"] = " + ".join(terms or ["0"])
        yield chances
        classes = list(map(self.text, self.model.target.values))
        place = self.highest("p", len(classes))
        if cutoff := cutoff_of(self.model):
            test = f"p{cutoff.target + 1} + 1e-12 >= {float(cutoff.probability)}"
            place = self.form("if", test, a=cutoff.target + 1, b=cutoff.other + 1)
        branches = " ".join(f"WHEN {at} THEN {name}" for at, name in enumerate(classes, 1))
        decision = self.form("class", place, branches=branches, first=classes[0], last=classes[-1])
        yield {"prediction": decision, **nearest}

    def results(self) -> list[str]:
        """Return the names of the columns that are shown as results."""
        chances = [f"p{at + 1}" for at in range(len(self.model.target.values))]
        return ["prediction", "nearest", *chances, *self._ends(), "unread"]

    def _ends(self) -> dict[str, str]:
        if self.model.figures.ranges is None:
            return {}
        rule = self.model.figures.ranges.rule()
        ends = {}
        for name, margins in ("low", rule.below), ("high", rule.above):
            margin = margins[-1]
            for edge, below in zip(rule.edges[::-1], margins[-2::-1], strict=True):
                margin = self.form("if", f"mean < {edge}", a=below, b=margin)
            end = self.form(name, margin, scale="mean * " * rule.is_relative)
            ends[name] = self.greatest([end, *self.floors])
        return ends
