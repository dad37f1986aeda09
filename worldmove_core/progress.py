"""Progress reports: a callback that takes a stage's name and the share of it that is done."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

type Progress = Callable[[str, float], None]


def silent(stage: str, done: float) -> None:
    """Report nothing."""


@contextmanager
def bars() -> Iterator[Progress]:
    """A callback that draws a bar on standard error, if that is a terminal or a notebook."""
    from tqdm.auto import tqdm

    with tqdm(
        total=1.0, bar_format="{desc:<26}{percentage:3.0f}%|{bar:30}| {elapsed}", disable=None, leave=False
    ) as bar:

        def report(stage: str, done: float) -> None:
            bar.n = done
            bar.set_description_str(stage)

        yield report
