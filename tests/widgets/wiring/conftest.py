import pytest
from orangewidget.settings import ContextHandler, SettingsHandler


@pytest.fixture(autouse=True)
def no_remembered_settings(monkeypatch):
    """Give widgets their own defaults, whichever tests ran before, and remember none."""
    # Closing a workflow remembers its settings, such as Apply Automatically being off.
    initialize = SettingsHandler.initialize

    def initialize_afresh(handler, *arguments):
        handler.defaults = {}
        initialize(handler, *arguments)

    monkeypatch.setattr(SettingsHandler, "initialize", initialize_afresh)
    for handler in (SettingsHandler, ContextHandler):
        for name in ("fast_save", "update_defaults"):
            monkeypatch.setattr(handler, name, lambda *_: None)
