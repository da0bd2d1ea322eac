"""Take the manual's screenshots from the example workflows: ``make screenshots``."""

import os
import tempfile
import warnings
from pathlib import Path

IMAGES = Path(__file__).parent / "images"
#: Each picture's example workflow and widget.
SHOTS = {
    "sbbr-feature-ranker": (1, "SBBR Feature Ranker"),
    "cliff-selector": (1, "CLIFF Selector"),
    "fastmap": (3, "FastMap"),
    "cliff-knn": (4, "CLIFF kNN"),
    "cliff-inspector": (6, "CLIFF Inspector"),
    "reduction-sweep": (5, "Reduction Sweep"),
}


def main() -> None:
    """Picture each widget, and the canvas of the first workflow."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    os.environ["XDG_CONFIG_HOME"] = tempfile.mkdtemp()
    warnings.filterwarnings("ignore", "decorate .* with @gui.deferred")
    from AnyQt.QtCore import QMarginsF
    from AnyQt.QtGui import QImage, QPainter
    from AnyQt.QtTest import QTest
    from orangecanvas.canvas.scene import CanvasScene

    from orangecontrib.cliff.tutorials import example_paths
    from orangecontrib.cliff.tutorials.headless import running, widget_registry

    IMAGES.mkdir(exist_ok=True)
    for name, (number, title) in SHOTS.items():
        with running(example_paths()[number - 1]) as workflow:
            widget = workflow.widget_for_node(next(n for n in workflow.nodes if n.title == title))
            widget.show()
            QTest.qWait(300)
            widget.grab().save(str(IMAGES / f"{name}.png"))

    with running(example_paths()[0]) as workflow:
        scene = CanvasScene()
        scene.set_registry(widget_registry())
        scene.set_scheme(workflow)
        scene.clearSelection()
        QTest.qWait(500)
        area = scene.itemsBoundingRect().marginsAdded(QMarginsF(10, 10, 10, 10))
        image = QImage(area.size().toSize(), QImage.Format_RGB32)
        image.fill(0xFFFFFFFF)
        painter = QPainter(image)
        painter.setRenderHint(QPainter.Antialiasing)
        scene.render(painter, source=area)
        painter.end()
        image.save(str(IMAGES / "canvas.png"))
        scene.clear_scene()


if __name__ == "__main__":
    main()
