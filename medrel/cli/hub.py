"""Show the models and datasets in your local hub."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["list"])
    parser.add_argument("--hub_dir", help="default: $MEDREL_HUB, or one in your data directory")


def run(args: argparse.Namespace) -> int:
    from rich.filesize import decimal

    from medrel import hub
    from medrel.display import print_table

    folder = hub.hub_folder(args.hub_dir)
    entries = hub.list_entries(folder)
    if not entries:
        print(f"The hub {folder} holds nothing yet. Add to it with --push_to_hub.")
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
