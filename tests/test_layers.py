"""Imports point one way, and the core loads neither Orange nor Qt."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import orangecontrib.cliff

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "orangecontrib" / "cliff"
QT = ("AnyQt", "PyQt", "pyqtgraph", "orangewidget", "orangecanvas", "Orange.widgets")
#: The folders and modules that each layer may import from, besides itself.
BELOW = {
    "core": (),
    "schema": ("core",),
    "export": ("schema", "core"),
    "orange": ("export", "schema", "core", "compat", "saved"),
    "estimators": ("export", "schema", "core", "saved"),
    "large": ("estimators", "export", "schema", "core"),
}


def imports(paths):
    for path in paths:
        package = ".".join(path.parent.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)


def ours(names):
    return [name.split(".")[2:] for name in names if name.startswith("orangecontrib.cliff.")]


@pytest.mark.parametrize("layer", BELOW)
def test_a_layer_imports_only_from_those_below(layer):
    used = {name[0] for name in ours(imports((PACKAGE / layer).rglob("*.py")))}
    assert used <= {layer, *BELOW[layer]}


def test_the_orange_layer_has_no_gui():
    banned = ("orangecontrib.cliff.widgets", "orangecontrib.cliff.tutorials", *QT)
    paths = [*PACKAGE.glob("*.py"), *PACKAGE.glob("orange/*.py")]
    assert not [name for name in imports(paths) if name.startswith(banned)]


def test_only_compat_uses_the_private_names_of_others():
    trees = {path: ast.parse(path.read_text(encoding="utf-8")) for path in PACKAGE.rglob("*.py")}
    theirs = {"_thread_local", "_invalidated", "_add_controls", "_add_buttons", "show_score_hints"}
    for path, tree in trees.items():
        used = {getattr(node, key, None) for node in ast.walk(tree) for key in ("attr", "name")}
        assert path.parent.name == "compat" or not used & theirs, path


def test_widgets_import_nothing_private():
    names = ours(imports((PACKAGE / "widgets").rglob("*.py")))
    assert not [name for name in names if any(part.startswith("_") for part in name)]


def test_the_core_and_its_other_front_doors_load_neither_orange_nor_qt():
    modules = [
        ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for layer in ("core", "schema", "export", "estimators", "large")
        for path in (PACKAGE / layer).rglob("[!_]*.py")
    ]
    script = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, check=True)
    loaded = run.stdout.decode().split()
    assert "orangecontrib.cliff.core.selection.methods" in loaded
    assert not [name for name in loaded if name.startswith(("Orange", *QT))]


def test_completion_and_type_checkers_see_every_public_name():
    package = orangecontrib.cliff
    declared = {name[-1] for name in ours(imports([PACKAGE / "__init__.py"])) if len(name) > 1}
    assert declared == set(package.__all__) <= set(dir(package))
    assert all(getattr(package, name).__name__ == name for name in package.__all__)
    with pytest.raises(AttributeError, match="CLIF"):
        _ = package.CLIF
