"""Turn the arguments that say how many rows to keep into the core's quota."""

from typing import Any

from orangecontrib.cliff.core import arguments
from orangecontrib.cliff.core.selection.quota import Quota


def checked_quota(keep: Any, count: Any, min_per_class: Any, shares: Any) -> Quota:
    """Return the quota, or refuse an argument by its name."""
    return Quota(
        arguments.keep(keep),
        arguments.whole("min_per_class", min_per_class),
        count=arguments.count(count),
        shares=arguments.shares(shares),
    )
