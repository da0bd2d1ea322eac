import gc

import pytest

from orangecontrib.cliff.tutorials.headless import widget_registry


@pytest.fixture(autouse=True, scope="module")
def quick_garbage_collection():
    """Orange collects garbage whenever a workflow closes. Spare it all that is already loaded."""
    widget_registry()
    gc.collect()
    gc.freeze()
    yield
    gc.unfreeze()
