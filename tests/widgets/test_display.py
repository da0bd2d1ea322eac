from AnyQt.QtGui import QColor, QPalette
from orangewidget.tests.base import GuiTest

from orangecontrib.cliff.widgets.shared.display import GREY, Plot, swatch


class TestPlot(GuiTest):
    def test_the_legend_follows_the_theme(self):
        plot, told = Plot(), []
        plot.set_legend([("setosa", swatch(GREY))])
        plot.theme_changed.connect(lambda: told.append(plot.ink.name()))
        palette = QPalette()
        palette.setColor(QPalette.Text, QColor("#fafbfc"))
        plot.setPalette(palette)
        (label,) = [each for each in plot.scene().items() if getattr(each, "text", "") == "setosa"]
        assert "#fafbfc" in label.item.toHtml()
        assert told == ["#fafbfc"]
