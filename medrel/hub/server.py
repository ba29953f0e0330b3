"""Pushing to a Hub-compatible server, as one commit to a private repository."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, constants

from medrel.errors import MedrelError, failing_as
from medrel.hub.layout import Kind


def push_to_server(
    files: Mapping[str, Path], kind: Kind, name: str, endpoint: str, token: str | None
) -> str:
    api = HfApi(endpoint=endpoint.rstrip("/"), token=token)
    repo_type = kind.removesuffix("s")
    with failing_as(f"cannot push {name} to {endpoint}"), _only_the_named_server():
        url = api.create_repo(name, repo_type=repo_type, private=True, exist_ok=True)
        # Asking for a private repository does not change one that exists.
        repository = (api.model_info if kind == "models" else api.dataset_info)(url.repo_id)
        if not repository.private:
            raise MedrelError(f"{url} is public, so nothing was pushed. Make it private first.")
        present = {file.rfilename for file in repository.siblings or ()}
        outdated = sorted(present - {*files, ".gitattributes"})
        api.create_commit(
            url.repo_id,
            [
                *map(CommitOperationDelete, outdated),
                *(CommitOperationAdd(*f) for f in files.items()),
            ],
            commit_message="Push from medrel",
            repo_type=repo_type,
            parent_commit=repository.sha,
        )
    return str(url)


@contextmanager
def _only_the_named_server() -> Iterator[None]:
    """The client's telemetry calls the public Hub, and Xet is that Hub's own storage service."""
    before = constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_DISABLE_XET
    constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_XET = True
    try:
        yield
    except ValueError as error:
        # The client would advise unsetting a variable, which cannot undo the setting above.
        if "only be uploaded with Xet" not in str(error):
            raise
        raise MedrelError(
            "nothing was pushed: the repository takes large files only through Xet, which medrel "
            "does not use, since it may send them to another server. Name a repository that "
            "takes Git LFS, or push to the local hub and upload that folder with `hf upload`."
        ) from None
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_DISABLE_XET = before
