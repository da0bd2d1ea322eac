"""Take the manual's screenshots from the example workflows: ``make screenshots``."""

import os
import tempfile
import warnings
from pathlib import Path

IMAGES = Path(__file__).parent / "images"
#: Each picture's example workflow and widget.
SHOTS = {
    "cliff-cases": (8, "CLIFF Cases"),
    "sbbr-feature-ranker": (1, "SBBR Feature Ranker"),
    "cliff-selector": (1, "CLIFF Selector"),
    "fastmap": (3, "FastMap"),
    "cliff-knn": (4, "CLIFF kNN"),
    "reduction-sweep": (5, "Reduction Sweep"),
}


def picture_inspector() -> None:
    """Picture a prediction's reasons, and a house beside its comparables."""
    from AnyQt.QtTest import QTest
    from Orange.data import Table

    from orangecontrib.cliff import CaseLearner
    from orangecontrib.cliff.widgets.owcliffinspector import OWCLIFFInspector

    for name, table, tab in (("inspector", "heart_disease", 0), ("comparables", "housing", 2)):
        data, widget = Table(table), OWCLIFFInspector()
        widget.set_model(CaseLearner()(data))
        widget.set_data(data)
        widget.handleNewSignals()
        widget.show()
        while widget.task:
            QTest.qWait(50)
        widget.table.go_to([1])
        while widget.task or widget.view.task:
            QTest.qWait(50)
        widget.view.setCurrentIndex(tab)
        QTest.qWait(300)
        (widget.view if tab else widget).grab().save(str(IMAGES / f"cliff-{name}.png"))


def picture_scorecard() -> None:
    """Picture a scorecard that is short enough for the README's first screen."""
    from AnyQt.QtTest import QTest
    from Orange.data import Table

    from orangecontrib.cliff import CaseLearner
    from orangecontrib.cliff.widgets.views.cards import CardView

    model = CaseLearner(traits=4, validate=True)(Table("heart_disease"))
    view = CardView()
    view.show_printout(model.description.printout(model.case_names)._replace(table=[], notes=[]))
    view.resize(1000, 1000)
    view.show()
    QTest.qWait(300)
    view.resize(1000, round(view.document().size().height()) + 10)
    view.grab().save(str(IMAGES / "scorecard.png"))


def main() -> None:
    """Picture each widget, a scorecard, and the canvas of the first workflow."""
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

    picture_scorecard()
    picture_inspector()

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
