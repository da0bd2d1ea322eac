"""Run by test_installation.py in an empty folder: prints what Orange finds, as JSON."""

import json
from pathlib import Path

from AnyQt.QtTest import QTest
from Orange.canvas.config import Config
from orangecanvas.application.examples import workflows
from orangecanvas.help import HelpManager
from orangecanvas.resources import icon_loader

import orangecontrib.cliff
from orangecontrib.cliff.tutorials.__main__ import main
from orangecontrib.cliff.tutorials.headless import widget_registry


def has_icon(description):
    icon = icon_loader.from_description(description).get(description.icon)
    return Path(description.icon).is_file() and not icon.pixmap(48).isNull()


def survey():
    registry, manager = widget_registry(), HelpManager()
    widgets = registry.widgets("CLIFF")
    manager.set_registry(registry)
    provider = manager.get_provider(widgets[0].project_name)
    for _ in range(200):
        if not provider.items:
            QTest.qWait(25)
    return {
        "package": orangecontrib.cliff.__file__,
        "help": {each.name: provider.search(each).toLocalFile() for each in widgets},
        "icons": [has_icon(each) for each in [registry.category("CLIFF"), *widgets]],
        "examples": [each.abspath() for each in workflows(Config()) if "cliff" in each.abspath()],
    }


if __name__ == "__main__":
    main([])
    print(json.dumps(survey()))
