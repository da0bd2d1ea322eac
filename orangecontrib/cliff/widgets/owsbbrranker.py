"""The SBBR Feature Ranker widget."""

from functools import partial
from typing import Any, NamedTuple

from Orange.data import Table
from Orange.preprocess import Preprocess
from Orange.preprocess.score import Scorer
from Orange.widgets.settings import Setting
from Orange.widgets.widget import AttributeList, Msg, Output

from orangecontrib.cliff import FSS, SBBR, KeepFeatures
from orangecontrib.cliff.core.fields import counted
from orangecontrib.cliff.core.ranking import GAIN_KEPT, best_features
from orangecontrib.cliff.core.work import Progress
from orangecontrib.cliff.orange.outputs import keep_columns
from orangecontrib.cliff.orange.steps import chain
from orangecontrib.cliff.score import RankedFeatures, rank_features
from orangecontrib.cliff.widgets import icon_path
from orangecontrib.cliff.widgets.shared.background import ChainedWidget, Job
from orangecontrib.cliff.widgets.shared.controls import (
    SCORES,
    Form,
    MoreOptions,
    Option,
    note,
    offer,
    stack,
)
from orangecontrib.cliff.widgets.views.column_table import Column
from orangecontrib.cliff.widgets.views.features import FeatureList, FeatureView

_MODES = {
    "auto": Option(
        "Automatic", f"Keeps the best, until they hold {100 * GAIN_KEPT:g} % of the gain."
    ),
    "top": Option("Best ranked", "Keeps a set number of the best features."),
    "manual": Option("Manual", "Keeps the features that you tick in the table."),
}
_PUBLISHED = {"score": "max", "bins": 10, "mode": "top", "k": 4}
_CAUTION = (
    "\nThe published rank favours large classes, so a best range can be one in which its class "
    "is rarer than overall."
)
#: What to keep: a number of the best features, "auto", or the features of these names.
_Wanted = int | str | list[str]


class _Found(NamedTuple):
    scorer: SBBR
    ranked: RankedFeatures
    listing: FeatureList
    scores: Table
    reduced: Table | None


def _columns(ranked: RankedFeatures, wanted: _Wanted) -> list[int]:
    """Return the top features, or those of the named ones that the data has."""
    if not isinstance(wanted, list):
        return list(best_features(ranked.ranking, ranked.score, wanted).tolist())
    places = {var.name: place for place, var in enumerate(ranked.data.domain.attributes)}
    return [places[name] for name in wanted if name in places]


def _describe_cut(ranked: RankedFeatures, columns: list[int]) -> str:
    """Say how many features are kept, and how much of the summed gain they hold."""
    gains = ranked.ranking.gains()
    text = f"Kept {len(columns):,} of {counted(len(gains), 'feature')}"
    if not gains.any():
        return f"{text}. None tells more about the class than chance does."
    share = gains[columns].sum() / gains.sum()
    text += f". They hold {100 * share:.1f} % of what the features tell about the class."
    return text + _CAUTION * (ranked.score == "max")


def _rank(
    data: Table, scorer: SBBR, wanted: _Wanted, last: _Found | None, progress: Progress
) -> _Found:
    if last is not None and repr(last.scorer) == repr(scorer):
        ranked, listing = last.ranked, last.listing
    else:
        ranked = rank_features(data, scorer.bins, scorer.score, progress)
        listing = FeatureList(ranked)
    columns = _columns(ranked, wanted)
    reduced = keep_columns(data, columns) if columns else None
    return _Found(scorer, ranked, listing, ranked.scores_table, reduced)


class OWSBBRRanker(ChainedWidget):
    """Ranks features by SBBR and keeps the best."""

    name = "SBBR Feature Ranker"
    description = "Rank features by the value ranges that mark each class, and keep the best."
    icon = icon_path("SBBRRanker")
    priority = 10
    keywords = "sbbr, fss, feature selection, rank, score, filter, cliff"

    class Outputs:
        reduced_data = Output("Reduced Data", Table, default=True)
        scores = Output("Scores", Table)
        features = Output("Features", AttributeList, dynamic=False)
        scorer = Output("Scorer", Scorer, dynamic=False)
        preprocessor = Output("Preprocessor", Preprocess, dynamic=False)

    class Warning(ChainedWidget.Warning):
        none_ticked = Msg("No feature is selected. Tick some in the table, or choose Automatic.")
        absent = Msg("The data lacks {} of the manual selection.")

    class Information(ChainedWidget.Information):
        fewer = Msg("The data has only {}, so all are kept.")
        manual = Msg(
            "A manual selection stays the same in every fold.\n"
            "If you chose it by these scores, cross-validation will be optimistic."
        )

    settings_version = 2
    score = Setting("gain")
    bins = Setting(10)
    # A manual selection belongs to its data, so new rankers must not inherit the mode.
    mode = Setting("auto", schema_only=True)
    k = Setting(4)
    # A context setting would be pickled, and the canvas asks before it opens a pickle.
    manual_names = Setting([], schema_only=True)

    fitted_outputs = ("reduced_data", "features")
    graph_name = "view.chart.plotItem"
    window_size = 1060, 700

    @classmethod
    def migrate_settings(cls, settings: dict[str, Any], version: int) -> None:
        """Give an older workflow the defaults that it was saved under."""
        if version < 2:
            settings.setdefault("score", "max")
            settings.setdefault("mode", "top")

    def setup_gui(self) -> None:
        """Create the controls and the view."""
        more, scoring = MoreOptions(), Form(self, "Scoring")
        scoring.choice("score", "Score:", SCORES, advise=True)
        form = Form(self, "Features to Keep", self._selection_changed)
        form.choice("mode", "Select:", _MODES, advise=True)
        form.spin("k", "Number:", 1, 10**6, "How many of the best features to keep.")
        Form(self, None, area=more.area).bins()
        more.place(self.controlArea)
        scoring.presets(_PUBLISHED, more)
        self.headline, self.view = note(), FeatureView()
        self.view.model.toggled.connect(self._toggle)
        stack(self.mainArea, self.headline, self.view)

    def _wanted(self) -> _Wanted:
        if self.mode == "manual":
            return list(self.manual_names)
        return "auto" if self.mode == "auto" else int(self.k)

    def _toggle(self, feature: int) -> None:
        ranked = self.found.ranked
        chosen = set(_columns(ranked, self._wanted())) ^ {feature}
        variables = ranked.data.domain.attributes
        self.manual_names = [variables[at].name for at in ranked.order.tolist() if at in chosen]
        self.mode = "manual"
        self._selection_changed()

    def _selection_changed(self) -> None:
        self.show_found()
        self.settings_changed()

    def enable_controls(self) -> None:
        """Hide the number unless it is used."""
        offer(self.controls.k, self.mode == "top")

    def send_recipe(self) -> None:
        """Send the Scorer and the Preprocessor."""
        wanted = self._wanted()
        step: Preprocess | None
        if not isinstance(wanted, list):
            step = FSS(wanted, self.bins, self.score)
        else:
            if self.data is not None:
                present = {var.name for var in self.data.domain.attributes}
                wanted = [name for name in wanted if name in present]
            step = KeepFeatures(wanted) if wanted else None
        self.Outputs.scorer.send(SBBR(self.bins, self.score))
        self.Outputs.preprocessor.send(chain(self.preprocessor, step))

    def job(self) -> Job | None:
        """Rank, unless only the selection changed, and reduce."""
        if self.data is None:
            return None
        return partial(_rank, self.data, SBBR(self.bins, self.score), self._wanted(), self.found)

    def show_found(self) -> None:
        """Show the ranking, and tick the selection."""
        ranked, wanted = self.found and self.found.ranked, self._wanted()
        columns = _columns(ranked, wanted) if ranked else []
        self.view.show_features(self.found and self.found.listing, columns)
        is_manual = self.mode == "manual"
        self.headline.setText(_describe_cut(ranked, columns) if ranked else "")
        asked = {"auto": 0, "top": self.k, "manual": len(self.manual_names)}[self.mode]
        lacking = max(asked - len(columns), 0) if ranked else 0
        self.Information.fewer(counted(len(columns), "feature"), shown=lacking and not is_manual)
        self.Warning.absent(counted(lacking, "feature"), shown=lacking and is_manual)
        self.Warning.none_ticked(shown=is_manual and not (columns if ranked else wanted))
        self.Information.manual(shown=is_manual and bool(wanted))

    def send_found(self) -> None:
        """Send the Tables and the Features."""
        reduced = self.found.reduced if self.found else None
        self.Outputs.reduced_data.send(reduced)
        self.Outputs.scores.send(self.found.scores if self.found else None)
        self.Outputs.features.send(reduced and AttributeList(reduced.domain.attributes))

    def report_found(self) -> None:
        """Report the best features and the chart."""
        ranked, reduced = self.found.ranked, self.found.reduced
        names = [var.name for var in ranked.data.domain.attributes]
        kept = Column("Kept", lambda at: "yes" if reduced and names[at] in reduced.domain else "")
        columns = [*self.found.listing.columns(), kept]
        self.report_columns("Features, best first", columns, ranked.order)
        self.report_plot()
