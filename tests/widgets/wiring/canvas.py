"""Build workflows from short descriptions, as a user would on the canvas."""

from contextlib import contextmanager

from AnyQt.QtCore import QTimer
from AnyQt.QtWidgets import QWidget
from Orange.data import Table
from Orange.widgets.widget import Output, OWWidget
from orangecanvas.document.schemeedit import SchemeEditWidget
from orangecanvas.registry import WidgetDescription
from orangecanvas.scheme import SchemeLink

from orangecontrib.cliff.tutorials import headless
from orangecontrib.cliff.tutorials.headless import running, widget_registry
from orangecontrib.cliff.widgets.wiring.faults import Fault


class Source(OWWidget):
    """Stands for File, but sends nothing until a test does."""

    name = "Source"

    class Outputs:
        data = Output("Data", Table)


NAMES = {
    "cliff": "CLIFF Selector",
    "other cliff": "CLIFF Selector",
    "fss": "SBBR Feature Ranker",
    "learner": "CLIFF kNN",
    "sweep": "Reduction Sweep",
    "map": "FastMap",
    "File": "File",
    "file": Source,
    "other file": Source,
    "cleaner": "CLIFF Inspector",
    "boost": "AdaBoost",
    "score": "Test and Score",
    "predict": "Predictions",
    "knn": "kNN",
    "tree": "Tree",
    "logistic": "Logistic Regression",
    "bayes": "Naive Bayes",
    "sheet": "Scoring Sheet",
    "stack": "Stacking",
    "normalize": "Preprocess",
    "rows": "Select Rows",
    "other rows": "Select Rows",
    "split": "Data Sampler",
    "columns": "Select Columns",
    "apply": "Apply Domain",
    "plot": "Scatter Plot",
    "table": "Data Table",
}


class Window(QWidget):
    """The part of Orange's main window that a widget can reach: the canvas's document."""

    def __init__(self, workflow):
        super().__init__()
        self.document = SchemeEditWidget(self)
        self.document.setRegistry(widget_registry())
        workflow.setParent(self)
        self.document.setScheme(workflow)

    def current_document(self):
        return self.document


@contextmanager
def canvas():
    """Yield an empty workflow that is open in a canvas document."""
    with running() as workflow:
        window = Window(workflow)
        yield workflow
    workflow.setParent(None)
    window.deleteLater()


def settle(workflow):
    """Wait until the signals have passed, and then until every wiring check that is due has run."""
    headless.settle(workflow)
    widgets = map(workflow.widget_for_node, workflow.nodes)
    timers = [each.wiring.findChild(QTimer) for each in widgets if hasattr(each, "wiring")]
    for _ in range(1000):
        if not any(timer.isActive() for timer in timers):
            return
        headless.settle(workflow)
    raise TimeoutError("The wiring checks keep starting one another.")


def history(workflow):
    return workflow.parent().current_document().undoStack()


def node(workflow, name):
    """Return the node with a short name from NAMES, adding it if it is new."""
    for each in workflow.nodes:
        if each.title == name:
            return each
    kind = NAMES[name]
    if isinstance(kind, str):
        description = next(each for each in widget_registry().widgets() if each.name == kind)
    else:
        description = WidgetDescription(**kind.get_widget_description())
    return workflow.new_node(description, title=name)


def widget(workflow, name):
    return workflow.widget_for_node(node(workflow, name))


def wire(workflow, links):
    """Add links like "a.Output > b.Input, ...". With no channels, "a > b" is a drag."""
    for link in links.split(", "):
        (source, *output), (sink, *channel) = (end.split(".") for end in link.split(" > "))
        source, sink = node(workflow, source), node(workflow, sink)
        if not output:
            best, *others = workflow.propose_links(source, sink)
            assert all(other[2] < best[2] for other in others), "the canvas would ask which"
            output, channel = best[:1], best[1:2]
        workflow.add_link(SchemeLink(source, output[0], sink, channel[0]))
    settle(workflow)


def links_of(workflow):
    return {
        f"{link.source_node.title}.{link.source_channel.name} > "
        f"{link.sink_node.title}.{link.sink_channel.name}"
        for link in workflow.links
    }


def warnings(workflow):
    """Return the wiring warnings that are shown, as "widget fault"."""
    settle(workflow)
    found = []
    for each in workflow.nodes:
        group = workflow.widget_for_node(each).Warning
        for fault in (fault.name.lower() for fault in Fault):
            if hasattr(group, fault) and getattr(group, fault).is_shown():
                found.append(f"{each.title} {fault}")
    return sorted(found)


def press_rewire(workflow, name):
    """Press a widget's button, which must be on offer, and return what the widget then says."""
    bar = widget(workflow, name).wiring.bar
    assert bar.button.isVisibleTo(bar.parent())
    bar.button.click()
    settle(workflow)
    assert bar.isVisibleTo(bar.parent())
    return bar.label.text()
