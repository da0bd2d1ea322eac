"""A file that is replaced is open to no more people than before, nor is its draft."""

import os
import stat
import struct
from pathlib import Path

import pytest

from orangecontrib.cliff.export.saving import whole_file

pytestmark = pytest.mark.skipif(os.name != "posix", reason="It needs POSIX permissions")


@pytest.fixture(autouse=True)
def usual_mask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    yield
    os.umask(before)


def older(name, mode):
    path = Path(name)
    path.write_text("older")
    path.chmod(mode)
    return path


def write(path):
    """Write a file, and return the mode that both it and its empty draft have."""
    with whole_file(path) as file:
        mode = os.fstat(file.fileno()).st_mode
        file.write(b"newer")
    assert (path.stat().st_mode, path.read_text()) == (mode, "newer")
    return stat.S_IMODE(mode)


def test_a_new_file_has_the_usual_mode():
    assert write(Path("new")) == 0o644


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o400])
def test_the_mode_is_kept(mode):
    assert write(older("file", mode)) == mode


def test_the_owner_and_the_group_are_kept():
    path = older("file", 0o640)
    owners = (
        (65534, 65534)
        if os.geteuid() == 0
        else (os.geteuid(), max([os.getegid(), *os.getgroups()]))
    )
    os.chown(path, *owners)
    assert write(path) == 0o640
    assert (path.stat().st_uid, path.stat().st_gid) == owners


@pytest.mark.parametrize(("mode", "expected"), [(0o640, 0o600), (0o604, 0o600), (0o644, 0o644)])
def test_another_group_gains_nothing(mode, expected, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "chown", refuse)
    assert write(older("file", mode)) == expected


def test_a_link_is_written_through():
    Path("private").mkdir(0o700)
    target = older("private/file", 0o640)
    Path("link").symlink_to(target)
    assert write(Path("link")) == 0o640
    assert Path("link").is_symlink()
    assert target.read_text() == "newer"


def test_only_an_ordinary_file_is_replaced():
    os.mkfifo("pipe")
    Path("link").symlink_to("pipe")
    with pytest.raises(OSError, match="Not an ordinary file"):
        write(Path("link"))
    assert Path("pipe").is_fifo()


def test_the_access_list_is_the_older_files_and_not_the_folders():
    # Linux's form of: the owner reads and writes, and only the user 65534 reads too.
    entries = [(1, 6, -1), (2, 4, 65534), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    listed = older("listed", 0o640)
    plain = older("plain", 0o640)
    try:
        os.setxattr(listed, "system.posix_acl_access", access)
    except (AttributeError, OSError):
        pytest.skip("There are no access lists here")
    write(listed)
    assert os.getxattr(listed, "system.posix_acl_access") == access
    os.setxattr(".", "system.posix_acl_default", access)
    write(plain)
    assert "system.posix_acl_access" not in os.listxattr(plain)
