"""The table of selection methods. Everything that offers or runs a method reads it."""

from orangecontrib.cliff.core.selection.coverage.select import COVERAGE
from orangecontrib.cliff.core.selection.criteria import CRITERIA
from orangecontrib.cliff.core.selection.power import POWER

METHODS = {method.name: method for method in (CRITERIA, POWER, COVERAGE)}
