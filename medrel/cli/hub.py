"""List your local hub's models and datasets, or push a trained model."""

import argparse

_HUB_DIR = "default: $MEDREL_HUB, or one in your data directory"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--hub_dir", help=_HUB_DIR)
    actions = parser.add_subparsers(dest="action", required=True)
    for name, summary in (("list", _list.__doc__), ("push", _push.__doc__)):
        action = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        action.add_argument("--hub_dir", default=argparse.SUPPRESS, help=_HUB_DIR)
    add = actions.choices["push"].add_argument
    add("folder", metavar="FOLDER", help="a trained model, such as a run's --output_dir")
    add("name", metavar="NAME", help="its name in the hub: NAME or TEAM/NAME")
    add("--hub_endpoint", help="push to this Hub-compatible server, not to the local hub")
    add("--hub_token", help="for that server; default: $HF_TOKEN, or your saved login")


def run(args: argparse.Namespace) -> int:
    return _push(args) if args.action == "push" else _list(args)


def _push(args: argparse.Namespace) -> int:
    """Push a model's own files as a new revision, and nothing else in its folder."""
    from medrel import hub
    from medrel.inference.loading import model_folder

    files = hub.model_files(model_folder(args.folder, args.hub_dir))
    where = hub.push(files, "models", args.name, args.hub_dir, args.hub_endpoint, args.hub_token)
    print(f"Pushed {args.name} to {where}: {', '.join(files)}")
    return 0


def _list(args: argparse.Namespace) -> int:
    """Show the models and datasets in the hub."""
    from rich.filesize import decimal

    from medrel import hub
    from medrel.display import print_table

    folder = hub.hub_folder(args.hub_dir)
    entries = hub.list_entries(folder)
    if not entries:
        print(f"The hub {folder} holds nothing yet. Add to it with `medrel hub push`.")
        return 0
    print(f"Hub: {folder}\n")
    print_table(
        ("Name", "Kind", "Revisions", "Pushed", "Size"),
        (
            (
                e.current,
                e.kind.removesuffix("s"),
                str(len(e.revisions)),
                f"{e.pushed:%Y-%m-%d %H:%M}",
                decimal(e.size),
            )
            for e in entries
        ),
    )
    return 0
