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


def main() -> None:
    """Picture each widget, some cards, and the canvas of the first workflow."""
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    os.environ["XDG_CONFIG_HOME"] = tempfile.mkdtemp()
    warnings.filterwarnings("ignore", "decorate .* with @gui.deferred")
    from AnyQt.QtCore import QMarginsF, QRect
    from AnyQt.QtGui import QImage, QPainter
    from AnyQt.QtTest import QTest
    from Orange.data import Table
    from orangecanvas.canvas.scene import CanvasScene

    from orangecontrib.cliff import CaseLearner
    from orangecontrib.cliff.tutorials import example_paths
    from orangecontrib.cliff.tutorials.headless import running, settle, widget_registry
    from orangecontrib.cliff.widgets.views.cards import CardList

    IMAGES.mkdir(exist_ok=True)
    for name, (number, title) in SHOTS.items():
        with running(example_paths()[number - 1]) as workflow:
            widget = workflow.widget_for_node(next(n for n in workflow.nodes if n.title == title))
            if name == "cliff-cases":
                # The example's own data needs only two cases.
                workflow.widget_for_node(workflow.nodes[0]).Outputs.data.send(Table("zoo"))
                settle(workflow)
                widget.cards.setCurrentRow(1)
                widget.resize(widget.width(), 790)
            widget.show()
            QTest.qWait(300)
            widget.grab().save(str(IMAGES / f"{name}.png"))

    model, cards = CaseLearner()(Table("zoo")), CardList()
    cards.show_model(model)
    cards.setFrameShape(CardList.NoFrame)
    cards.resize(915, 600)
    cards.show()
    QTest.qWait(300)
    # Two whole rows of cards.
    last = cards.item(min(2 * cards.n_columns, cards.count()) - 1)
    area = QRect(0, 0, cards.viewport().width(), cards.visualItemRect(last).bottom() + 1)
    cards.viewport().grab(area).save(str(IMAGES / "cards.png"))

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
