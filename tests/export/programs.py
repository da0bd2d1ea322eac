"""Find and start the programs that run the exports."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager

import pytest

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


def find(name, package, folders=()):
    """Return a program's path. Without it the test is skipped, or fails if it may not skip."""
    if path := shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"]])):
        return path
    give_up = pytest.fail if os.environ.get("CLIFF_NO_SKIPS") else pytest.skip
    return give_up(f"{name} is not installed. Debian has it in the package {package}.")


@contextmanager
def postgres_server():
    """Start an empty server on loopback, and yield its connection string."""
    initdb = find("initdb", "postgresql", sorted(glob.glob("/usr/lib/postgresql/*/bin")))
    pg_ctl = find("pg_ctl", "postgresql", [os.path.dirname(initdb)])
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        # PostgreSQL refuses to run as root.
        user = {"user": "postgres", "group": "postgres"} if IS_ROOT else {}
        if user:
            shutil.chown(folder, **user)

        def run(program, *arguments):
            command = [program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, cwd=folder, stdout=subprocess.DEVNULL, **user)

        run(initdb, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -F -c unix_socket_directories="
        run(pg_ctl, "start", "-w", "-l", f"{folder}/log", "-o", options)
        try:
            yield f"host=127.0.0.1 port={port} user=test dbname=postgres"
        finally:
            run(pg_ctl, "stop", "-m", "immediate")


@contextmanager
def mariadb_server():
    """Start an empty server on a socket in a temporary folder, and yield its client's command."""
    server = find("mariadbd", "mariadb-server", ["/usr/sbin"])
    with tempfile.TemporaryDirectory() as folder:
        address = f"--socket={folder}/socket"
        command = [server, "--no-defaults", f"--datadir={folder}", address, "--skip-networking"]
        command += ["--skip-grant-tables", "--innodb-log-file-size=4M", *["--user=root"] * IS_ROOT]
        client = [find("mariadb", "mariadb-server"), "--no-defaults", address, "--batch"]
        client.append("--default-character-set=utf8mb4")
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                while subprocess.run([*client, "-e", "DO 1"], capture_output=True).returncode:
                    assert process.poll() is None, "MariaDB did not start."
                    time.sleep(0.1)
                yield client
            finally:
                process.kill()


def convert(paths, folder, kind="xlsx"):
    """Have LibreOffice open some workbooks, and save them in a folder."""
    command = [find("soffice", "libreoffice-calc"), "--headless", "--convert-to", kind]
    command += [f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--outdir", folder]
    subprocess.run([*command, *paths], check=True, capture_output=True, timeout=300)


def chromium():
    """Start Chromium with no way to a network."""
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = find("chromium", "chromium")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync disable-dev-shm-usage lang=en-US"
    for flag in [*flags.split(), *["no-sandbox"] * IS_ROOT, "host-resolver-rules=MAP * ~NOTFOUND"]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Given a driver, Selenium downloads none.
    service = webdriver.ChromeService(find("chromedriver", "chromium-driver"))
    return webdriver.Chrome(options, service)
