"""Imports point one way: widgets → Orange layer → core."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "orangecontrib" / "cliff"
QT = ("AnyQt", "PyQt", "pyqtgraph", "orangewidget", "orangecanvas", "Orange.widgets")


def imports(path):
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", sorted(PACKAGE.glob("core/*.py")), ids=lambda path: path.name)
def test_core_stands_alone(path):
    outside = [name for name in imports(path) if not name.startswith("orangecontrib.cliff.core")]
    assert not [name for name in outside if name.startswith(("Orange", "orangecontrib", *QT))]


@pytest.mark.parametrize("path", sorted(PACKAGE.glob("*.py")), ids=lambda path: path.name)
def test_the_orange_layer_has_no_gui(path):
    banned = ("orangecontrib.cliff.widgets", "orangecontrib.cliff.tutorials", *QT)
    assert not [name for name in imports(path) if name.startswith(banned)]
