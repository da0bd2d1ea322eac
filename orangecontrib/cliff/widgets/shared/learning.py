"""What the learners' widgets share: a name, and a Preprocessor input."""

from typing import Any

from Orange.base import Learner
from Orange.preprocess import Preprocess
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.widget import Input

from orangecontrib.cliff.widgets.shared.base import BackgroundWidget


class LearnerWidget(BackgroundWidget, openclass=True):  # type: ignore[call-arg]
    """A widget whose recipe is a learner, which it sends on its output `learner`."""

    class Inputs(BackgroundWidget.Inputs):
        preprocessor = Input("Preprocessor", Preprocess)

    learner_name = Setting("", schema_only=True)

    preprocessor: Preprocess | None = None
    learner: Any = None

    def create_learner(self) -> Learner:
        """Return the learner for the current settings and preprocessor."""
        raise NotImplementedError

    def add_name_control(self) -> None:
        """Add the line for the learner's name."""
        gui.lineEdit(
            self.controlArea,
            self,
            "learner_name",
            box="Name",
            placeholderText=self.name,
            tooltip="How other widgets will call this learner and its model.",
            callback=self.settings_changed,
        )

    def setCaption(self, caption: str) -> None:
        """Let a learner with no name of its own follow the name of its node."""
        super().setCaption(caption)
        # The canvas sets the first caption before the controls exist.
        if self.learner is not None and caption != self.learner.name:
            self.controls.learner_name.setPlaceholderText(caption)
            if not self.learner_name:
                self.settings_changed()

    @Inputs.preprocessor
    def set_preprocessor(self, preprocessor: Preprocess | None) -> None:
        """Take the steps that precede learning."""
        self.preprocessor = preprocessor

    def send_recipe(self) -> None:
        """Send the Learner."""
        self.learner = self.create_learner()
        self.learner.name = self.learner_name or self.captionTitle or self.name
        self.Outputs.learner.send(self.learner)
