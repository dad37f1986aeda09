"""A whole run as one zip, which unpacks to a run folder."""

import zipfile
from typing import IO

from worldmove_core.environment import ASSETS
from worldmove_core.run.folder import MANIFEST, Run


def readme(run: Run) -> str:
    """What the data is, where each input came from, what the columns mean, and whom to credit."""
    inputs = "\n".join(f"- {name}: {source}" for name, source in run.inputs.items())
    return (
        (ASSETS / "download-readme.md")
        .read_text("utf-8")
        .format(name=run.name, zone=run.info["time_zone"], inputs=inputs)
    )


def write(run: Run, file: IO[bytes]) -> None:
    """Write the zip. Parquet is already compressed, so the files are only stored."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("README.md", readme(run))
        for path in [run.folder / MANIFEST, *map(run.path_of, run.files)]:
            archive.write(path, path.name)
