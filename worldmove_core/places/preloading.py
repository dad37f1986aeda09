"""Read the bundled tables on a spare core, since a command would otherwise wait for each in turn."""

import threading

from worldmove_core.places import borders, catalogue, gazetteer, land


def start() -> None:
    """Begin with those that a profile needs first."""
    for read in (catalogue.outlines, borders.table, land.table, gazetteer.places):
        threading.Thread(target=read).start()
