"""Pushing to a hub folder. Every visible step is one rename, so pushes never wait."""

import json
import os
import shutil
import stat
import sys
from collections.abc import Mapping
from pathlib import Path

from medrel.errors import MedrelError
from medrel.files import create_file, scratch_folder
from medrel.hub.checksums import checksums_of
from medrel.hub.layout import (
    FORMAT_VERSION,
    MARKER,
    Kind,
    check_format,
    checksum_file,
    last_number,
    revision_folder,
    revisions,
)

_STAGING_PREFIX = ".push-"


def check_folder(hub: Path, kind: Kind, name: str) -> None:
    """Refuse a push that this system, this hub or its permissions would stop."""
    if sys.platform == "win32":
        raise MedrelError(
            "a local hub needs symbolic links and POSIX permissions, which Windows lacks. Push to "
            "a server with --hub_endpoint, use WSL, or share the folder itself."
        )
    try:
        check_format(hub)
        _check_free(hub / kind / name, hub, name)
        with scratch_folder(hub, _STAGING_PREFIX) as staging:
            (staging / "link").symlink_to("target")
    except OSError as error:
        raise MedrelError(
            f"cannot push to the hub {hub}, where you must be able to make folders and symbolic "
            f"links: {error.strerror}. Give another --hub_dir."
        ) from None


def push_to_folder(files: Mapping[str, Path], kind: Kind, name: str, hub: Path) -> Path:
    link = hub / kind / name
    with scratch_folder(hub, _STAGING_PREFIX) as staging:
        _copy(files, staging / "revision", hub)
        _mark(hub, staging)
        _make_folder(link.parent, hub)
        _make_folder(revision_folder(hub, kind, name, 1).parent, hub)
        _claim_revision(staging / "revision", hub, kind, name)
        # Look again after linking: a slower push must not leave the link on an older revision.
        linked = None
        while (latest := revisions(hub, kind, name)[-1]) != linked:
            target = os.path.relpath(revision_folder(hub, kind, name, latest), link.parent)
            (staging / "link").symlink_to(target, target_is_directory=True)
            (staging / "link").replace(link)
            linked = latest
    return link


def _check_free(link: Path, hub: Path, name: str) -> None:
    if "/" in name and link.parent.is_symlink():
        raise MedrelError(
            f"cannot push {name}: {link.parent.name} is already a name in the hub {hub}"
        )
    if link.exists() and not link.is_symlink():
        raise MedrelError(f"cannot push {name}: {link} already holds something else")


def _copy(files: Mapping[str, Path], folder: Path, hub: Path) -> None:
    for relative, source in files.items():
        target = folder / relative
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        with target.open("rb") as written:
            os.fsync(written.fileno())
    for path in (folder, *folder.rglob("*")):
        _follow_hub_access(path, hub)


def _mark(hub: Path, staging: Path) -> None:
    if (hub / MARKER).exists():
        _follow_hub_access(hub / MARKER, hub)
        return
    marker = staging / MARKER
    marker.write_text(json.dumps({"format_version": FORMAT_VERSION}) + "\n")
    _follow_hub_access(marker, hub)
    marker.replace(hub / MARKER)


def _make_folder(folder: Path, hub: Path) -> None:
    if folder == hub:
        return
    _make_folder(folder.parent, hub)
    if folder.is_symlink():
        raise MedrelError(f"cannot push through {folder}: it is a link, which may leave the hub")
    folder.mkdir(mode=0o700, exist_ok=True)
    _follow_hub_access(folder, hub)


def _claim_revision(staged: Path, hub: Path, kind: Kind, name: str) -> None:
    """Move `staged` to the next revision.

    Whoever creates a number's checksum file has that number.
    """
    checksums = checksums_of(staged)
    while True:
        folder = revision_folder(hub, kind, name, last_number(hub, kind, name) + 1)
        record = checksum_file(hub, folder)
        _make_folder(record.parent, hub)
        try:
            create_file(record, checksums)
        except FileExistsError:  # Another push has just taken this number.
            continue
        with record.open("rb") as written:
            os.fsync(written.fileno())
        _follow_hub_access(record, hub)
        staged.rename(folder)
        return


def _follow_hub_access(path: Path, hub: Path) -> None:
    """Give the hub's group what it has on the hub itself, and give other users nothing."""
    if path.stat().st_uid != os.geteuid():
        return
    root = hub.stat()
    shared = root.st_mode & (stat.S_IRWXG | stat.S_ISGID)
    if shared and path.stat().st_gid != root.st_gid:
        try:
            os.chown(path, -1, root.st_gid)
        except PermissionError:  # We are not in that group, and our own must not gain access.
            shared = 0
    path.chmod(0o700 | shared if path.is_dir() else 0o600 | shared & 0o060)
