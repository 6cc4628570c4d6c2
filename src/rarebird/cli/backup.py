"""The `backup` and `restore` commands."""

import click

from rarebird.cli.options import resolve_file_argument
from rarebird.cli.output import print_status


@click.command("backup")
@click.argument("file")
def back_up_stack(file: str) -> None:
    """Save every project, release and key to FILE. Ingest may go on meanwhile.

    If an artifact is damaged, everything else is saved, an existing FILE is kept, and the exit status is 1.
    """
    from rarebird.client.backup import create_backup

    size_bytes = create_backup(file)
    print_status(
        f"Wrote {file} ({size_bytes / 2**20:,.1f} MiB). It holds the secrets of sources and destinations."
    )


@click.command("restore")
@click.argument("file")
def restore_stack(file: str) -> None:
    """Load a backup into a running stack that holds no project yet. Nobody is notified again."""
    from rarebird.client import backup

    for note in backup.restore_backup(resolve_file_argument(file)):
        print_status(note)
