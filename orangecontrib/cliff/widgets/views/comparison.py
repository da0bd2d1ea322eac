"""One row beside its prototype and its rival, in a table and in words."""

from collections.abc import Callable, Iterator

import numpy as np
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QVBoxLayout, QWidget
from Orange.data import Variable

from orangecontrib.cliff.core.arrays import Floats, dense
from orangecontrib.cliff.widgets.shared.controls import note
from orangecontrib.cliff.widgets.shared.display import Bar, class_colors, shorten
from orangecontrib.cliff.widgets.views.findings import Findings
from orangecontrib.cliff.widgets.views.fitted_table import FittedTable
from orangecontrib.cliff.widgets.views.table import Column

# A feature is named in the sentence if it has this share of all the pull, or more.
_WORTH_NAMING = 0.1
_MAX_NAMED = 3
# A smaller share rounds to 0 %.
_VISIBLE = 0.005
_FLAG_NOTES = {
    "suspect": "Suspect: the label is probably wrong.",
    "unusual": "Unusual: it is far from every known row, so the comparison says little.",
    "brittle": "Brittle: a small change in its values could turn the prediction.",
}


class Comparison:
    """The explanation of one row.

    Attributes
    ----------
    shares : ndarray
        Each column's share of all the pull. It is negative if the pull is toward the rival.
    order : ndarray
        The columns, the one that pulls hardest first.
    """

    def __init__(self, findings: Findings, row: int) -> None:
        self._findings, self._row, why = findings, row, findings.why
        self._others = [int(each) for each in (why.deciders[row], why.rivals[row]) if each >= 0]
        self._classes = dense(why.prototypes.Y[self._others]).ravel().astype(np.intp).tolist()
        self._names = [findings.prototype_name(each) for each in self._others]
        pulls = np.nan_to_num(findings.origins.pulls(why.contributions[row : row + 1]))
        pulls = pulls / (abs(pulls).max() or 1)
        self.shares: Floats = pulls / (abs(pulls).sum() or 1)
        self.order = np.argsort(-abs(pulls), kind="stable")

    def _class_name(self, label: int) -> str:
        """Return a class's name, with the target's if it would say little alone, as "1" does."""
        target = self._findings.target
        value = target.values[label]
        is_word = any(map(str.isalpha, value)) and len(value) > 1
        is_word = is_word and value.casefold() not in ("yes", "no", "true", "false")
        return f"“{value}”" if is_word else f"“{target.name} = {value}”"

    def sentence(self) -> str:
        """Say what the row seems to be, and why."""
        findings, row = self._findings, self._row
        name, predicted = findings.name(row), self._class_name(self._classes[0])
        label = -1 if findings.labels is None else findings.labels[row]
        labelled = f"labelled {self._class_name(label)}" if label >= 0 else ""
        agrees = label == self._classes[0]
        if findings.doubts is not None and agrees:
            verdict = f"fits its label {predicted}"
        elif findings.doubts is not None:
            verdict = f"is {labelled} but looks like {predicted}"
        elif label < 0 or agrees:
            verdict = f"is predicted {predicted}"
        else:
            verdict = f"is {labelled} but predicted {predicted}"
        return f"{_capitalized(name)} {verdict}: {self._reason()}."

    def _reason(self) -> str:
        if len(self._others) == 1:
            return f"it is nearest to {self._names[0]}, and no other class is known"
        decider, rival = self._names
        if not self.shares.any():
            return f"no feature tells {decider} from {rival} here"
        toward, against = self._strongest(1), self._strongest(-1)
        if self.shares.sum() < -1e-9:
            return f"{rival} is nearer, mainly in {against}, yet {decider} and others outvote it"
        if self.shares.sum() < 1e-9:
            return f"it is as near to {decider} as to {rival}"
        return f"it is more like {decider} than {rival}, mainly in {toward}"

    def _strongest(self, sign: int) -> str:
        pulls = sign * self.shares
        top = np.argsort(-pulls, kind="stable")[:_MAX_NAMED]
        named = [top[0], *top[1:][pulls[top[1:]] >= _WORTH_NAMING]]
        *first, last = (self._findings.origins.variables[place].name for place in named)
        return f"{', '.join(first)} and {last}" if first else last

    def notes(self) -> list[str]:
        """Say what the row's flags mean."""
        flags = self._findings.flags_of(self._row)
        return [_FLAG_NOTES[flag] for flag in flags if flag in _FLAG_NOTES]

    def footnote(self) -> str:
        """Give the distances to the prototype and the rival, and explain what may surprise."""
        why = self._findings.why
        distances = why.distances[self._row], why.rival_distances[self._row]
        parts = [f"{far:.3g} to {name}" for far, name in zip(distances, self._names, strict=False)]
        text = f"The distance is {' and '.join(parts)}."
        if self._has_indirect_pull():
            text += " Features also count in combination, so one can pull against its own values."
        if self._findings.origins.has_derived:
            text += " Some features were made by the model's preprocessors."
        return text

    def _has_indirect_pull(self) -> bool:
        """Tell whether a feature pulls although both sides agree, or away from the row's value."""
        if len(self._others) == 1:
            return False
        origins = self._findings.origins
        own = origins.row_values(int(self._findings.rows[self._row]))
        decider, rival = map(origins.prototype_values, self._others)
        losing = np.where(self.shares > 0, rival, decider)
        return bool((abs(self.shares[(decider == rival) | (own == losing)]) >= _VISIBLE).any())

    def columns(self) -> list[Column]:
        """Return the table's columns. The bars stand between the two rows that they point to."""
        findings, row, origins = self._findings, self._row, self._findings.origins
        variables = origins.variables
        title = _capitalized(shorten(findings.name(row), 20))
        if findings.labels is not None:
            title += f"\nlabelled {shorten(findings.label_text(row), 20)}"
        own = _wording(variables, origins.row_values(int(findings.rows[row])))
        columns = [Column("Feature", lambda place: variables[place].name), Column(title, own)]
        columns.append(self._side(0, "Prototype", "the class that the row seems to be"))
        if len(self._others) > 1:
            tip = "Each feature's share of all the pull, toward the prototype or toward the rival."
            columns.append(Column("Which way it pulls", self._pull, bar=self._bar(), tip=tip))
            columns.append(self._side(1, "Rival", "any other class"))
        return columns

    def _side(self, side: int, role: str, of: str) -> Column:
        origins, name = self._findings.origins, self._names[side]
        label = self._findings.target.values[self._classes[side]]
        title = _capitalized(name) if name.startswith(role.lower()) else f"{role}: {name}"
        text = _wording(origins.variables, origins.prototype_values(self._others[side]))
        tip = f"The nearest row of {of}: {name}, of class {label}."
        return Column(f"{shorten(title, 26)}\nclass {shorten(label, 20)}", text, tip=tip)

    def _pull(self, place: int) -> str:
        return (
            f"{100 * abs(self.shares[place]):.0f} %" if abs(self.shares[place]) >= _VISIBLE else ""
        )

    def _bar(self) -> Callable[[int], Bar]:
        colors, longest = class_colors(self._findings.target), abs(self.shares).max() or 1
        own, other = (colors[label] for label in self._classes)
        shares = self.shares / longest
        return lambda place: Bar(-shares[place], own if shares[place] > 0 else other, True)

    def as_text(self) -> tuple[list[str], Iterator[list[str]]]:
        """Return the table's header and rows for a report, in which words stand for the bars."""
        columns = self.columns()
        if len(self._others) > 1:
            columns = [*columns[:3], columns[4], Column("Pull", self._pull_in_words)]
        rows = ([column.text(place) for column in columns] for place in self.order)
        return [column.title.replace("\n", ", ") for column in columns], rows

    def _pull_in_words(self, place: int) -> str:
        pull = self._pull(place)
        return pull and f"{pull} toward {self._names[int(self.shares[place] < 0)]}"


def _capitalized(text: str) -> str:
    return text[0].upper() + text[1:]


def _wording(variables: list[Variable], values: Floats) -> Callable[[int], str]:
    def text(place: int) -> str:
        variable, value = variables[place], values[place]
        if not np.isfinite(value):
            return "?"
        # Made features have endless decimals.
        is_made = variable.is_continuous and not variable.is_time and variable.compute_value
        return f"{value:.3g}" if is_made else str(variable.str_val(value))

    return text


class ComparisonView(QWidget):
    """Shows a `Comparison`."""

    def __init__(self) -> None:
        super().__init__()
        self.comparison: Comparison | None = None
        self.sentence, self.notes, self.footer = note(), note(), note()
        font = self.sentence.font()
        font.setBold(True)
        self.sentence.setFont(font)
        self.sentence.setTextInteractionFlags(Qt.TextSelectableByMouse)
        self.table = FittedTable(selectionMode=FittedTable.NoSelection, focusPolicy=Qt.NoFocus)
        self.table.setSortingEnabled(False)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for part in self.sentence, self.notes, self.table, self.footer:
            layout.addWidget(part, int(part is self.table))

    def show_row(self, findings: Findings | None, row: int | None) -> None:
        """Explain a row of the findings, or none."""
        found = None if findings is None or row is None else Comparison(findings, row)
        self.comparison = found
        notes = found.notes() if found else []
        self.notes.setText("\n".join(notes))
        self.notes.setVisible(bool(notes))
        if findings is None or found is None:
            self.sentence.setText("Select a row to see why." if findings else "")
            self.footer.clear()
            self.table.show_columns([], np.zeros(0, dtype=np.intp))
            return
        self.sentence.setText(found.sentence())
        self.footer.setText(found.footnote())
        self.table.show_columns(found.columns(), found.order)
