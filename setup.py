"""What pyproject.toml cannot say: where the icons are, and how the help is built."""

import re
import shutil
from html import escape
from pathlib import Path

import markdown
from setuptools import find_namespace_packages, setup
from setuptools.command.build_py import build_py

DOC = Path("doc")
WIDGETS = "orangecontrib.cliff.widgets"
PAGE = """<!DOCTYPE html>
<html><head><meta charset="utf-8"/><title>{title}</title><style>
body {{ font-family: sans-serif; line-height: 1.45; max-width: 52em; margin: auto; padding: 1em }}
img {{ max-width: 100% }} table {{ border-collapse: collapse }} pre {{ overflow-x: auto }}
td, th {{ border: 1px solid #ccc; padding: 0.25em 0.6em; text-align: left }}
</style></head><body>
{body}
</body></html>
"""


def render_help(target: Path) -> None:
    """Render the manual, with the index by which the canvas finds each widget's page."""
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(DOC, target, ignore=shutil.ignore_patterns("*.md", "*.py", "__pycache__"))
    links = []
    for source in sorted(DOC.rglob("*.md")):
        text = source.read_text(encoding="utf-8")
        title = escape(text.splitlines()[0].removeprefix("# "))
        body = markdown.markdown(text, extensions=["tables", "fenced_code", "toc"])
        body = re.sub(r'(href="[^":]+)\.md\b', r"\1.html", body)
        page = source.relative_to(DOC).with_suffix(".html")
        (target / page).write_text(PAGE.format(title=title, body=body), encoding="utf-8")
        if source.parent.name == "widgets":
            links.append(f'<li><a href="{page.as_posix()}">{title}</a></li>')
    if not links:
        raise RuntimeError("doc/widgets has no pages, so the package would have no help.")
    index = f'<h1>CLIFF</h1><div id="widgets"><ul>{"".join(links)}</ul></div>'
    (target / "index.html").write_text(PAGE.format(title="CLIFF", body=index), encoding="utf-8")


class BuildWithHelp(build_py):
    """Adds the F1 help to the package."""

    def run(self) -> None:
        """Build, then render into the build folder, or into the checkout if it is editable."""
        super().run()
        root = Path("." if self.editable_mode else self.build_lib)
        render_help(root.joinpath(*WIDGETS.split("."), "help"))


setup(
    packages=[
        *find_namespace_packages(include=["orangecontrib.cliff*"], exclude=[f"{WIDGETS}.help*"]),
        f"{WIDGETS}.icons",
    ],
    package_dir={f"{WIDGETS}.icons": "icons"},
    package_data={"": ["*.svg", "*.ows", "templates/*", "py.typed"]},
    cmdclass={"build_py": BuildWithHelp},
)
