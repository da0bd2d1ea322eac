import pytest
from orangewidget.settings import ContextHandler, SettingsHandler


@pytest.fixture(autouse=True)
def no_remembered_settings(monkeypatch):
    """Keep one test's settings from becoming the defaults of the next test's widgets."""
    for handler in (SettingsHandler, ContextHandler):
        for name in ("fast_save", "update_defaults"):
            monkeypatch.setattr(handler, name, lambda *_: None)
