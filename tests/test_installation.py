"""Each way of installing gives widgets with icons and help. Nothing here needs a network."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
WIDGETS = [
    "CLIFF Cases",
    "SBBR Feature Ranker",
    "CLIFF Selector",
    "FastMap",
    "CLIFF kNN",
    "CLIFF Inspector",
    "Reduction Sweep",
]
LEARNERS = ["Default chain", "Published chain", "kNN on all rows", "CLIFF Cases"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(route, folder):
    source, site = folder / "source", folder / "site"
    leftovers = shutil.ignore_patterns(
        ".*", "build", "dist", "help", "*.egg-info", "__pycache__", "venv"
    )
    shutil.copytree(ROOT, source, ignore=leftovers)
    if route == "git":
        if not shutil.which("git"):
            pytest.skip("git is not installed")
        author = "-c", "user.name=test", "-c", "user.email=test@example.org"
        for command in ("init",), ("add", "."), (*author, "commit", "--no-gpg-sign", "-m", "All"):
            run("git", *command, cwd=source)
        package = f"git+{source.as_uri()}"
    else:
        run(sys.executable, "-m", "build", "--no-isolation", f"--{route}", cwd=source)
        package = str(next((source / "dist").iterdir()))
    offline = "--no-index", "--no-deps", "--no-build-isolation"
    run(sys.executable, "-m", "pip", "install", *offline, "--target", str(site), package)
    shutil.rmtree(source, ignore_errors=True)
    return site


@pytest.mark.parametrize("route", ["wheel", "sdist", "git", "this environment"])
def test_installed_add_on_is_whole(route, tmp_path):
    site = None if route == "this environment" else install(route, tmp_path)
    (empty := tmp_path / "empty").mkdir()
    script = shutil.copy(ROOT / "tests" / "installed.py", empty)
    environment = {**os.environ, "PYTHONPATH": str(site or empty)}
    *printed, last = run(sys.executable, script, cwd=empty, env=environment).splitlines()
    found = json.loads(last)

    scored = [re.fullmatch(r"  (.+): accuracy 0\.\d+, AUC 0\.\d+", line) for line in printed[1:]]
    assert [each and each[1] for each in scored] == LEARNERS
    assert list(found["help"]) == WIDGETS
    assert found["icons"] == [True] * 8
    assert len(found["examples"]) == 9
    if site:
        paths = found["package"], *found["help"].values(), *found["examples"]
        assert all(Path(path).is_relative_to(site) for path in paths)
    for name, page in found["help"].items():
        html = Path(page).read_text(encoding="utf-8")
        assert f"<title>{name}</title>" in html
        assert "<img" in html
        for target in re.findall(r'(?:src|href)="([^"#:]+)[#"]', html):
            assert (Path(page).parent / target).is_file()
