"""Let new widgets start with today's defaults, while saved ones keep theirs."""

import io
import pickle
from typing import IO

from orangewidget.settings import VERSION_KEY, SettingsHandler


class CurrentDefaults(SettingsHandler):
    """Forgets the settings that Orange remembered from an older version of a widget.

    Orange gives a new widget the settings of the last one. After an update, those would go through
    `migrate_settings`, which restores the old defaults, so nobody would ever see the new ones.
    """

    def read_defaults_file(self, settings_file: IO[bytes]) -> None:
        """Read the remembered settings, unless an older version wrote them."""
        stored = settings_file.read()
        if pickle.loads(stored).get(VERSION_KEY, 0) >= self.widget_class.settings_version:
            super().read_defaults_file(io.BytesIO(stored))
