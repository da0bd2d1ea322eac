"""The CLIFF category of Orange's toolbox."""

from pathlib import Path

# The canvas imports this package at every start, but a widget's module only when it needs it.
# So this is where Test and Score gets its columns pd and pf.
from orangecontrib.cliff import detection_rates  # noqa: F401

_HERE = Path(__file__).parent


def icon_path(name: str) -> str:
    """Return the path of an icon: in the package, or in the checkout of an editable install."""
    folder = _HERE / "icons"
    return str((folder if folder.is_dir() else _HERE.parents[2] / "icons") / f"{name}.svg")


NAME = "CLIFF"
DESCRIPTION = "Prototype selection, feature ranking and FastMap."
ICON = icon_path("Category")
BACKGROUND = "#B5E3D8"
PRIORITY = 1000

# The canvas treats the path as a format string.
_INDEX = str(_HERE / "help" / "index.html").replace("{", "{{").replace("}", "}}")
WIDGET_HELP_PATH = ((_INDEX, None),)
