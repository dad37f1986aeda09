"""Fine-tuning as a job. Its stored outcome holds nothing of the traces but column names and figures."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import BaseModel, ValidationError

from worldmove_core.errors import InputError
from worldmove_core.files import labels
from worldmove_core.files.user_file import UserFile
from worldmove_core.portal import uploads
from worldmove_core.progress import Progress


@dataclass(frozen=True)
class TraceFile:
    """An uploaded file, and how to read it. Its `id` is unique to the upload."""

    id: str
    file: UserFile  # with only a name for its path
    content: bytes = field(compare=False, repr=False)

    @contextmanager
    def opened(self) -> Iterator[UserFile]:
        """The file on disk for a moment."""
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, self.file.name)).write_bytes(self.content)
            yield replace(self.file, path=path)


class Outcome(BaseModel):
    """What a page shows of fine-tuning. `link` opens the place in which the model was scored, with that model."""

    link: dict[str, str]
    place: str
    account: str
    report: dict[str, int]
    scores: dict[str, dict[str, float]]


def outcome_of(token: str) -> Outcome:
    """The outcome behind a token."""
    try:
        return Outcome.model_validate_json(uploads.path_of(token).read_bytes())
    except ValidationError:
        raise InputError("This link is damaged. Fine-tune again.") from None


@dataclass(frozen=True)
class Tuning:
    """A request to fine-tune."""

    traces: TraceFile
    city: int | None
    whole_week: bool

    def execute(self, progress: Progress) -> str:
        """Fine-tune, and return the token of the outcome."""
        from worldmove_core.analysis.finetuning import finetune

        with self.traces.opened() as file:
            model = file.path.with_name("fine-tuned.safetensors")
            tuned = finetune(file, model, place=self.city, whole_week=self.whole_week, progress=progress)
            link = {"model": uploads.store(model.name, model.read_bytes())}
        if city := tuned.boundary.city_id:
            link["city"] = str(city)
        else:
            link["area"] = uploads.store("area.geojson", tuned.boundary.to_geojson().encode())
        # Labels may be people's own words, so they stay out of what is stored.
        account = f"{tuned.verdict} {tuned.account.partition(labels.ACCOUNT)[0]}"
        scores = tuned.scores.dropna().to_dict()
        outcome = Outcome(link=link, place=tuned.place, account=account, report=tuned.report, scores=scores)
        return uploads.store("outcome.json", outcome.model_dump_json().encode())

    def lasts(self, result: str) -> bool:
        """A second click fits anew."""
        return False

    @property
    def key_in_queue(self) -> object:
        """What the queue remembers in its place, so that the traces go once the job ends."""
        return replace(self, traces=replace(self.traces, content=b""))
