"""Example workflows. Orange lists them under Help → Example Workflows."""

from pathlib import Path


def example_paths() -> list[Path]:
    """Return the workflows' files, in their order."""
    return sorted(Path(__file__).parent.glob("*.ows"))
