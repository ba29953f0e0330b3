"""A hub of your own for models and datasets: a folder, or a Hub-compatible server that you name."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from medrel.errors import MedrelError
from medrel.hub.layout import HubDir, Kind, check_name, hub_folder, list_entries, resolve
from medrel.hub.local import check_folder, push_to_folder
from medrel.hub.models import model_files

__all__ = [
    "Kind",
    "check_name",
    "check_push",
    "hub_folder",
    "list_entries",
    "model_files",
    "push",
    "resolve",
]


def check_push(
    name: str, hub_dir: HubDir = None, endpoint: str | None = None, kind: Kind = "models"
) -> None:
    """Refuse, before any long work, a push that cannot succeed. No server is contacted."""
    check_name(name)
    if not endpoint:
        check_folder(hub_folder(hub_dir), kind, name)
    elif urlsplit(endpoint).scheme not in ("http", "https"):
        raise MedrelError("--hub_endpoint must be a server's address, such as https://hub.example")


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
    check_push(name, hub_dir, endpoint, kind)
    if not files:
        raise MedrelError(f"there are no files to push as {name}")
    for relative in files:
        if Path(relative).is_absolute() or ".." in Path(relative).parts:
            raise MedrelError(f"cannot push {relative}: it would lie outside {name}")
    if not endpoint:
        return str(push_to_folder(files, kind, name, hub_folder(hub_dir)))
    from medrel.hub.server import push_to_server

    return push_to_server(files, kind, name, endpoint, token)
