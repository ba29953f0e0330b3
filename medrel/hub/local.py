"""Pushing to a hub folder. Every visible step is one rename, so a push needs no lock."""

import json
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from medrel.errors import MedrelError
from medrel.files import private_folder
from medrel.hub.layout import (
    FORMAT_VERSION,
    MARKER,
    Kind,
    check_format,
    revision_folder,
    revisions,
)

_STAGING_PREFIX = ".push-"
_ABANDONED_AFTER_SECONDS = 24 * 3600


def push_to_folder(files: Mapping[str, Path], kind: Kind, name: str, hub: Path) -> Path:
    private_folder(hub)
    check_format(hub)
    link = hub / kind / name
    _check_free(link, hub, name)
    _remove_abandoned(hub)
    with tempfile.TemporaryDirectory(prefix=_STAGING_PREFIX, dir=hub) as temporary:
        staging = Path(temporary)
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


def _remove_abandoned(hub: Path) -> None:
    for staging in hub.glob(f"{_STAGING_PREFIX}*"):
        with suppress(OSError):  # It is someone else's, or has just gone.
            if time.time() - staging.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(staging)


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
    while True:
        number = max(revisions(hub, kind, name), default=0) + 1
        folder = revision_folder(hub, kind, name, number)
        try:
            staged.rename(folder)
        except OSError:
            if not folder.exists():  # Otherwise another push has just taken this number.
                raise
        else:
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
