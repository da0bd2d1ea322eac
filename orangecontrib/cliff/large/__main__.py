"""Lets ``python -m orangecontrib.cliff.large`` do what ``orange-cliff`` does."""

import sys

from orangecontrib.cliff.large.command import main

if __name__ == "__main__":
    sys.exit(main())
