"""A hub of your own for models and datasets: a folder, or a Hub-compatible server that you name."""

from collections.abc import Mapping
from pathlib import Path

from medrel.errors import MedrelError
from medrel.hub.layout import HubDir, Kind, check_name, hub_folder, list_entries, resolve
from medrel.hub.local import push_to_folder

__all__ = ["Kind", "check_name", "hub_folder", "list_entries", "push", "resolve"]


def push(
    files: Mapping[str, Path],
    kind: Kind,
    name: str,
    hub_dir: HubDir = None,
    endpoint: str | None = None,
    token: str | None = None,
) -> str:
    """Publish exactly `files`, keyed by their relative paths, as a new revision; say where.

    Only `endpoint` sends them to a server. No token or environment variable does.
    """
    check_name(name)
    if not files:
        raise MedrelError(f"there are no files to push as {name}")
    for relative in files:
        if Path(relative).is_absolute() or ".." in Path(relative).parts:
            raise MedrelError(f"cannot push {relative}: it would lie outside {name}")
    if not endpoint:
        return str(push_to_folder(files, kind, name, hub_folder(hub_dir)))
    from medrel.hub.server import push_to_server

    return push_to_server(files, kind, name, endpoint, token)
