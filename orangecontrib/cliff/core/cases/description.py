"""A case model in words: its cards, the rule for working them, and how good it is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from orangecontrib.cliff.core.arrays import Bools, Floats, dense
from orangecontrib.cliff.core.cases.figures import BAND, Figures, scored_case
from orangecontrib.cliff.core.cases.mixture import CaseMixture
from orangecontrib.cliff.core.cases.ranges import LEVEL
from orangecontrib.cliff.core.cases.traits import COMMON, POINT, Trait, places_among
from orangecontrib.cliff.core.dataset import Features
from orangecontrib.cliff.core.fields import Field, counted, number_text, percent_text, value_text

# Of a longer model only the largest traits are printed, and of a longer list its first names.
_MOST_TRAITS = 100
_MOST_NAMES = 40
# A scorecard's table has about this many bands, within so many points of even odds.
_BANDS = 9
_BAND_REACH = 80
_STRAIGHT = "Between two values the {} run straight, and beyond the ends they stay level."
_WEIGHTS = "Ten points double a case's weight, which is 2^(score/10)."


class Entry(NamedTuple):
    """Some values and their amount. Its `size`, from -1 to 1, is for a bar."""

    label: str
    amount: str
    size: float


class Line(NamedTuple):
    """A trait, by its index and its feature's name, with each example's value and amount."""

    trait: int
    name: str
    entries: list[Entry]
    worked: list[tuple[str, str]]


class Sheet(NamedTuple):
    """One sum of the model: a case's points, or some adjustments. `start` may be empty."""

    case: int
    title: str
    note: str
    start: str
    lines: list[Line]
    examples: list[str]
    #: What the examples come to, each line with its label.
    totals: list[tuple[str, list[str]]]


class Printout(NamedTuple):
    """All that is printed, in order. The first row of the `table`, if any, is its header."""

    headlines: list[str]
    rule: str
    sheets: list[Sheet]
    table: list[list[str]]
    notes: list[str]


@dataclass(frozen=True)
class Description:
    """All that is needed to show a case model or to export it.

    Attributes
    ----------
    mixture, figures
        The model. Cases are numbered from 1 in its order.
    fields : list of Field
        The model's features.
    target : Field
        Its target, whose values are the classes.
    """

    mixture: CaseMixture
    figures: Figures
    fields: list[Field]
    target: Field

    @property
    def summary(self) -> str:
        """One sentence about the whole model."""
        mixture = self.mixture
        size = counted(len(mixture.traits), "trait")
        rows = counted(self.figures.cards[0].total, "training row")
        if (case := scored_case(mixture)) is not None:
            return f"A scorecard of {size} for {self.outcome_text(case)}, from {rows}."
        if len(mixture.starts) == 1 and not mixture.has_classes:
            return f"A list of {size} for {self.target.name}, from {rows}."
        cases = counted(len(mixture.starts), "case")
        return f"{cases} with {size} for {self.target.name}, from {rows}."

    @property
    def headlines(self) -> list[str]:
        """The summary and the validated scores. Bad news comes first."""
        quality = self.figures.quality
        if quality is None:
            return [self.summary]
        scores = f"On {counted(quality['rows'], 'row')} held out from its fit, "
        scores += score_text(quality, self.target)
        if not quality["beats guessing"]:
            return [f"This model is no better than guessing. {scores}", self.summary]
        return [self.summary, scores]

    @property
    def pass_mark(self) -> float | None:
        """The total from which a scorecard predicts its class."""
        case = scored_case(self.mixture)
        if case is None:
            return None
        cutoff = self.mixture.cutoff
        odds = 1.0 if cutoff is None else cutoff.probability / (1 - cutoff.probability)
        is_other = cutoff is not None and cutoff.target != self.figures.cards[case].value
        return float(self.mixture.starts[1 - case] + 10 * np.log2(odds) * (-1 if is_other else 1))

    def outcome_text(self, case: int) -> str:
        """Write a case's class, as "churn = yes"."""
        return f"{self.target.name} = {value_text(self.target, self.figures.cards[case].value)}"

    def amount_text(self, amount: float, is_adjustment: bool, is_exact: bool = True) -> str:
        """Write points, an adjustment or a factor. Only a table's own entries are exact."""
        if not is_adjustment:
            return number_text(round(amount, 1))
        if self.mixture.link == "log":
            return f"×{number_text(np.exp(amount), 12 if is_exact else 3)}"
        return ("+" if amount > 0 else "") + number_text(amount, 12 if is_exact else 3)

    def labels(self, trait: Trait, most_names: int | None = None) -> list[tuple[str, float]]:
        """Return a trait's entries, each as the words for its values and its amount."""
        field = self.fields[trait.feature]
        amounts = trait.amounts.tolist()
        if self._is_flag(trait):
            names = ["yes" if value else "no" for value in trait.values]
            return [*zip(names, amounts, strict=True), ("blank", trait.blank)]
        digits = 15 if all(float(f"{value:.15g}") == value for value in trait.values) else 17
        names = [value_text(field, value, digits) for value in trait.values.tolist()]
        if trait.kind == "number":
            if len(names) > 1:
                names[0] = f"up to {names[0]}"
                names[-1] += " or later" if field.is_time else " or more"
            names = ["any value"] if len(names) == 1 else names
            return [*zip(names, amounts, strict=True), ("blank", trait.blank)]
        groups = defaultdict(list)
        for name, amount in zip(names, amounts, strict=True):
            groups[amount].append(name)
        if len(groups.get(trait.blank, ())) > 2:
            del groups[trait.blank]
        found = [(_some(groups[amount], most_names), amount) for amount in sorted(groups)[::-1]]
        return [*found, ("any other or blank", trait.blank)]

    def holds(self, trait: Trait, values: Floats, entry: int | None = None) -> Bools:
        """Tell which values get any amount from a trait, or else fall under one of its `labels`.

        An inner entry of a number has the values between its neighbours.
        """
        amounts = trait.at(values)
        if entry is None:
            return np.asarray(amounts != 0)
        listed = [amount for _, amount in self.labels(trait)[:-1]]
        is_known = np.isfinite(values)
        if trait.kind == "categories":
            is_known = np.isin(values, trait.values) & np.isin(amounts, listed)
        if entry == len(listed):
            return ~is_known
        if trait.kind == "categories" and not self._is_flag(trait):
            return np.asarray(is_known & (amounts == listed[entry]))
        places = places_among(trait.values, values)
        is_end = entry in (0, len(listed) - 1)
        return np.asarray(is_known & (places == entry if is_end else abs(places - entry) < 1))

    def printout(
        self, names: Sequence[str] = (), row: Features | None = None, is_whole: bool = False
    ) -> Printout:
        """Word the model.

        Parameters
        ----------
        names : sequence of str
            The cases' names, if the cases are to be the worked examples.
        row : Features, optional
            One row to work through instead, which has the first of the `names`.
        is_whole : bool
            Whether to print all of even a long model.
        """
        traits = self.mixture.traits
        shown = list(range(len(traits)))
        if not is_whole and len(traits) > _MOST_TRAITS:
            shown = sorted(np.argsort(-self._sizes(), kind="stable")[:_MOST_TRAITS].tolist())
        most_names = None if is_whole else _MOST_NAMES
        examples = _Examples(self, row or self.mixture.prototypes, names, row is not None)
        lines = defaultdict(list)
        for at in shown:
            lines[traits[at].case, traits[at].is_adjustment].append(
                self._line(at, examples, most_names)
            )
        sheets = [
            self._sheet(*key, lines[key], examples)
            for key in self._sums()
            if lines[key] or len(shown) == len(traits)
        ]
        headlines = self.headlines
        lists = (np.unique(t.amounts[t.amounts != t.blank], return_counts=True)[1] for t in traits)
        if len(shown) < len(traits):
            headlines.append(
                f"This is not the whole model: only its {len(shown)} largest traits are shown. "
                "An export holds all, and a limit on the traits gives a model that fits the page."
            )
        elif not is_whole and any(sizes.max(initial=0) > _MOST_NAMES for sizes in lists):
            headlines.append(
                "This is not the whole model: long lists are cut. An export holds all."
            )
        table = self._bands() if scored_case(self.mixture) is not None else self._ranges()
        return Printout(headlines, self._rule(), sheets, table, list(self._notes()))

    def _is_flag(self, trait: Trait) -> bool:
        return trait.kind == "flag" or self.fields[trait.feature].values == ("0", "1")

    def _sums(self) -> list[tuple[int, bool]]:
        """Return each sheet's case, and whether it holds adjustments."""
        cases = range(len(self.mixture.starts))
        if (case := scored_case(self.mixture)) is not None:
            return [(case, False)]
        if self.mixture.has_classes:
            return [(case, False) for case in cases]
        if len(cases) == 1:
            return [(COMMON, True)]
        common = [(COMMON, True)] * any(trait.case == COMMON for trait in self.mixture.traits)
        return common + [(case, is_adjustment) for case in cases for is_adjustment in (False, True)]

    def _sizes(self) -> Floats:
        """Return each trait's largest amount, as a share of the largest of its kind."""
        traits = self.mixture.traits
        sizes = np.array([abs(trait.every_amount).max() for trait in traits])
        is_adjustment = np.array([trait.is_adjustment for trait in traits], dtype=bool)
        for kind in is_adjustment, ~is_adjustment:
            sizes[kind] /= sizes[kind].max(initial=1e-300)
        return sizes

    def _line(self, at: int, examples: _Examples, most_names: int | None) -> Line:
        trait = self.mixture.traits[at]
        unit = examples.sizes[at] / (abs(trait.every_amount).max() or 1)
        entries = [
            Entry(label, self.amount_text(amount, trait.is_adjustment), amount * unit)
            for label, amount in self.labels(trait, most_names)
        ]
        return Line(at, self.fields[trait.feature].name, entries, examples.worked(at))

    def _sheet(
        self, case: int, is_adjustment: bool, lines: list[Line], examples: _Examples
    ) -> Sheet:
        mixture = self.mixture
        start = self._start_text(case, is_adjustment)
        if scored_case(mixture) is not None:
            title = f"Points for {self.outcome_text(case)}"
            start = note = ""
        elif case == COMMON:
            title = self.target.name if len(mixture.starts) == 1 else "Adjustments in every case"
            note = ""
        elif is_adjustment:
            title = f"Case {case + 1}: its own {self.target.name}"
            note = ""
        else:
            title = (
                f"Case {case + 1}: {self.outcome_text(case) if mixture.has_classes else 'points'}"
            )
            note = self._case_note(case)
        return Sheet(case, title, note, start, lines, *examples.totals(case, is_adjustment))

    def _start_text(self, case: int, is_adjustment: bool) -> str:
        if not is_adjustment:
            return self.amount_text(self.mixture.starts[case], False)
        if case == COMMON and len(self.mixture.starts) > 1:
            return ""
        start = self.mixture.outcomes[case]
        return value_text(self.target, np.exp(start) if self.mixture.link == "log" else start)

    def _case_note(self, case: int) -> str:
        card = self.figures.cards[case]
        mixture = self.mixture
        note = f"Like {counted(card.stands_for, 'training row')}."
        if mixture.blend is not None:
            note += f" Its usual share is {percent_text(mixture.blend.shares[case])}."
            if mixture.has_classes:
                chance = percent_text(mixture.outcomes[case].max())
                note += f" It gives its class {chance}, and the others the rest by their rates."
            return note
        if not mixture.has_classes:
            rate, overall = (value_text(self.target, each, 3) for each in (card.rate, card.overall))
            return f"{note} Their mean {self.target.name} is {rate}, against {overall} overall."
        if card.matches:
            note += (
                f" It scores highest for {card.matches:,}, of which {percent_text(card.rate)} "
                f"have its class, against {percent_text(card.overall)} overall."
            )
        return note

    def _rule(self) -> str:
        mixture = self.mixture
        if (case := scored_case(mixture)) is not None:
            even = number_text(mixture.starts[1 - case])
            return (
                f"Add up the points. {_STRAIGHT.format('points')} The odds are even at a total of "
                f"{even}, and ten points double them: the probability is "
                f"1/(1+2^(({even}-total)/10))."
            )
        scores = (
            f"A case's score is its start plus its points. {_STRAIGHT.format('points')} {_WEIGHTS}"
        )
        if mixture.has_classes:
            return f"{scores} A class's probability is its cases' share of all weight."
        rule = f"Add the adjustments to the start. {_STRAIGHT.format('adjustments')}"
        mean = "mean"
        if mixture.link == "log":
            rule = (
                "Multiply the start by the factors. Between two values a factor changes at a "
                "steady percentage, and beyond the ends it stays level."
            )
            mean = "geometric mean"
        if len(mixture.starts) > 1:
            rule = f"Each case gives its own {self.target.name}. {rule} {scores}"
            rule += f" The prediction is the weighted {mean} of what the cases give."
        is_floored = mixture.floor == 0 and mixture.link != "log"
        return rule + " A prediction below 0 counts as 0." * is_floored

    def _bands(self) -> list[list[str]]:
        """Return the table from a scorecard's total to its probability."""
        case = scored_case(self.mixture)
        assert case is not None and self.figures.bands is not None
        bands = self.figures.bands
        even = self.mixture.starts[1 - case]
        ends = np.searchsorted(bands[0].cumsum() / bands[0].sum(), [0.02, 0.98])
        low, high = (BAND * ends).clip(even - _BAND_REACH, even + _BAND_REACH)
        width = next(w for w in (BAND, 10, 20) if high - low <= w * _BANDS)
        edges = range(int(low // width + 1) * width, int(high) + 1, width)
        table = [["Total", "Probability", "Training rows", f"With {self.outcome_text(case)}"]]

        def span(first: str, last: str) -> str:
            if first and last:
                return f"{first} to under {last}"
            return f"{first} or more" if first else f"under {last}" if last else "all"

        spans = list(pairwise([None, *(edge for edge in edges if edge > 0), None]))
        for pair in [*spans, *[(None, None)] * (len(spans) > 1)]:
            rows, weight, caught = bands[:, slice(*(e and e // BAND for e in pair))].sum(axis=1)
            totals = (str(edge or "") for edge in pair)
            chances = (percent_text(expit((edge - even) * POINT)) if edge else "" for edge in pair)
            chance = span(*chances).replace("to under", "to") if any(pair) else ""
            rate = percent_text(caught / weight) if weight else ""
            table.append([span(*totals), chance, f"{rows:,.0f}", rate])
        return table

    def _ranges(self) -> list[list[str]]:
        """Return the table from a predicted number to its range."""
        if self.figures.ranges is None:
            return []
        rule = self.figures.ranges.rule()
        edges = [value_text(self.target, edge) for edge in rule.edges]
        spans = [f"{first} to under {last}" for first, last in pairwise(edges)]
        spans = [f"under {edges[0]}", *spans, f"{edges[-1]} or more"] if edges else ["any"]
        margins = zip(
            spans, map(self._margin, rule.below), map(self._margin, rule.above), strict=True
        )
        header = ["Prediction", f"{percent_text(LEVEL)} range: margin below", "Margin above"]
        return [header, *map(list, margins)]

    def _margin(self, margin: float) -> str:
        return (
            f"{number_text(100 * margin)} %" if self.mixture.link == "log" else number_text(margin)
        )

    def _notes(self) -> Iterator[str]:
        mixture = self.mixture
        used = [self.fields[at] for at in mixture.used]
        if (case := scored_case(mixture)) is not None:
            assert self.pass_mark is not None
            mark = number_text(round(self.pass_mark, 2))
            scored = self.figures.cards[case].value
            # A tie goes to the class with the cut-off, or else to the first class.
            wins_ties = scored == (mixture.cutoff.target if mixture.cutoff else 0)
            where = "from that total on" if wins_ties else "above that total"
            yield f"The pass mark is {mark}: {where}, predict {self.outcome_text(case)}."
        if cutoff := mixture.cutoff:
            name = f"{self.target.name} = {self.target.values[cutoff.target]}"
            share = number_text(100 * cutoff.probability, 4)
            yield f"The cut-off: predict {name} from a probability of {share} %."
        if self.figures.ranges is not None and used:
            margins = map(self._margin, self.figures.ranges.rule().blanks)
            each = ", ".join(f"{f.name} {m}" for f, m in zip(used, margins, strict=True))
            yield (
                "Blanks widen the range. Each has a margin of its own, and margins combine as the "
                f"root of the sum of their squares: {each}."
            )
        if mixture.blend is not None:
            pairs = zip(used, mixture.blend.importances, strict=True)
            each = ", ".join(f"{field.name} {number_text(share, 2)}" for field, share in pairs)
            yield (
                "This model was saved by release 0.3.0, and its figures are rounded here. Blanks "
                "move the cases' shares of the weight towards their usual ones, by the square of "
                f"the sum of these: {each}."
            )
        for zone in dict.fromkeys(str(field.zone or "UTC") for field in used if field.is_time):
            names = [f.name for f in used if f.is_time and str(f.zone or "UTC") == zone]
            yield f"The dates and times of {', '.join(names)} are in {zone}."
        if names := [field.name for field in (*used, self.target) if field.is_duration]:
            yield f"The lengths of time in {', '.join(names)} are in seconds."
        if self.target.is_time:
            yield "Adjustments and margins are in seconds."


class _Examples:
    """The rows that are worked through the cards: the cases, one other row, or none."""

    def __init__(
        self, about: Description, rows: Features, names: Sequence[str], is_one: bool
    ) -> None:
        self.about = about
        self.names = names
        self.is_one = is_one
        self.sizes = about._sizes()
        self.x = dense(rows.x)
        self.amounts = about.mixture.amounts(rows)
        self.sums = about.mixture.sums(rows)
        self.outputs = about.mixture.predict(rows).outputs
        self.memberships = about.mixture.memberships(rows)

    def worked(self, at: int) -> list[tuple[str, str]]:
        """Return the examples' values and amounts in a trait."""
        trait = self.about.mixture.traits[at]
        field = self.about.fields[trait.feature]
        found = []
        for row in self._rows(trait.case):
            value = self.x[row, trait.feature]
            text = value_text(field, value, 7) if np.isfinite(value) else "blank"
            if self.about._is_flag(trait) and value in (0, 1):
                text = "yes" if value else "no"
            elif field.values and np.isfinite(value) and value not in trait.values:
                # So rare a category could be one person's.
                text = "other"
            found.append(
                (text, self.about.amount_text(self.amounts[at, row], trait.is_adjustment, False))
            )
        return found

    def totals(
        self, case: int, is_adjustment: bool
    ) -> tuple[list[str], list[tuple[str, list[str]]]]:
        """Return the names of a sheet's examples, and the lines below their traits."""
        about = self.about
        mixture = about.mixture
        rows = self._rows(case)
        names = [self.names[row] for row in rows]
        if not rows:
            return [], []
        if not is_adjustment:
            totals = [("Total", [about.amount_text(self.sums[case, row], False) for row in rows])]
            label, shares = "Share of the weight", self.memberships[rows, case]
            if scored_case(mixture) is not None:
                label = "Probability"
                if not self.is_one:
                    classes = (value_text(about.target, card.value) for card in about.figures.cards)
                    names = [f"{name} ({each})" for name, each in zip(names, classes, strict=True)]
            return names, [*totals, (label, list(map(percent_text, shares)))]
        numbers = {"Prediction": self.outputs[rows, 0]}
        if case != COMMON:
            own = self.sums[len(mixture.starts) + case, rows]
            numbers = {"This case gives": np.exp(own) if mixture.link == "log" else own, **numbers}
        elif len(mixture.starts) > 1:
            return names, []
        if not self.is_one:
            numbers["Actual"] = np.array([about.figures.cards[row].value for row in rows])
        # A number far from 0 needs more digits to show what the adjustments do.
        span = max((np.ptp(t.every_amount) for t in mixture.traits if t.is_adjustment), default=0)
        ratio = abs(self.outputs).max() / span if span and mixture.link != "log" else 1
        digits = 4 + int(np.log10(max(ratio, 1)))
        return names, [
            (label, [value_text(about.target, each, digits) for each in values])
            for label, values in numbers.items()
        ]

    def _rows(self, case: int) -> list[int]:
        if self.is_one or not self.names:
            return [0] * self.is_one
        if case == COMMON or scored_case(self.about.mixture) is not None:
            return list(range(len(self.names)))
        return [case]


def score_text(scores: dict[str, Any], target: Field) -> str:
    """Word the result of `validation.scores`, as the end of a sentence that begins "On 9 rows,"."""
    if not target.values:
        unit = " seconds" * target.is_time
        errors = (number_text(scores[key], 3) + unit for key in ("MAE", "baseline MAE"))
        text = "it missed by {} on average, against {} for always guessing the mean".format(*errors)
        return text + (
            f" (R²\N{NO-BREAK SPACE}{scores['R2']:.2f})." if np.isfinite(scores["R2"]) else "."
        )
    auc = f" (AUC {scores['AUC']:.2f}, against 0.5)" if np.isfinite(scores["AUC"]) else ""
    shares = {key: percent_text(min(each, 1)) for key, each in scores.items() if each >= 0}
    if "flagged" not in scores:
        return (
            f"it was right for {shares['accuracy']}, against {shares['baseline accuracy']} for "
            f"always guessing the commonest class{auc}."
        )
    name = f"{target.name} = {target.values[scores['flagged class']]}"
    if not scores["flagged"]:
        return f"it flagged none as {name}{auc}."
    return (
        f"it flagged {shares['flagged']} as {name}, which caught {shares.get('recall', 'none')} of "
        f"that class. Of the flagged, {shares['precision']} were right, against "
        f"{shares['baseline precision']} of all rows{auc}."
    )


def _some(names: list[str], most: int | None) -> str:
    more = len(names) - (most or len(names))
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")
