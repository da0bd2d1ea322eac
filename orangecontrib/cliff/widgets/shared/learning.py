"""What the learners' widgets share: a learner that has a name."""

from typing import Any

from Orange.base import Learner
from Orange.widgets.settings import Setting

from orangecontrib.cliff.widgets.shared.background import ChainedWidget
from orangecontrib.cliff.widgets.shared.controls import Form


class LearnerWidget(ChainedWidget, openclass=True):  # type: ignore[call-arg]
    """A widget whose recipe is a learner, which it sends on its output `learner`."""

    learner_name = Setting("", schema_only=True)

    hint = "The Learner output needs no data. Link Data to get a model and see it here."
    learner: Any = None

    def create_learner(self) -> Learner:
        """Return the learner for the current settings and preprocessor."""
        raise NotImplementedError

    def add_name_control(self) -> None:
        """Add the line for the learner's name."""
        tip = "How other widgets will call this learner and its model."
        Form(self, None).line("learner_name", "Name:", tip)
        self.controls.learner_name.setPlaceholderText(self.name)

    def setCaption(self, caption: str) -> None:
        """Let a learner with no name of its own follow the name of its node."""
        super().setCaption(caption)
        # The canvas sets the first caption before the controls exist.
        if self.learner is not None and caption != self.learner.name:
            self.controls.learner_name.setPlaceholderText(caption)
            if not self.learner_name:
                self.settings_changed()

    def send_recipe(self) -> None:
        """Send the Learner."""
        self.learner = self.create_learner()
        self.learner.name = self.learner_name or self.captionTitle or self.name
        self.Outputs.learner.send(self.learner)
