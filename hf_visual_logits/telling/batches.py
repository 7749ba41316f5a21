"""From requests to stories with titles, a batch at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..data.folders import photos_of
from ..data.photos import Photo
from ..decoding.writing import PromptTooLongError
from .draft import Draft
from .options import Manner
from .requests import OnError, Request
from .story import Story
from .viewer import Viewer
from .wording import Wording


@dataclass(frozen=True)
class _Job:
    """A request whose photos have been seen."""

    request: Request
    photos: list[Photo]
    made_with: dict[str, Any]
    draft: Draft


@dataclass(frozen=True)
class Batches:
    """Tells the albums of one call."""

    viewer: Viewer
    wording: Wording
    manner: Manner
    made_with: Callable[[str | None, str | None], dict[str, Any]]  # from an instruction and an opening

    def tell(
        self, requests: Sequence[Request], on_error: OnError | None = None, on_text: Callable[[str], Any] | None = None
    ) -> list[Any]:
        """A story for each request, or None where `on_error` was called."""
        jobs = []
        for request in requests:
            try:
                jobs.append(self._begin(request))
            except (OSError, ValueError, TypeError) as error:
                request.blame(error, on_error)
        stories = self._titled(self._write(jobs, on_error, on_text))
        return [stories.get(request) for request in requests]

    def _begin(self, request: Request) -> _Job:
        made_with, photos = self.made_with(request.instruction, request.opening), photos_of(request.images)
        brief = self.wording.brief(request.instruction, request.opening)
        return _Job(request, photos, made_with, Draft(self.viewer.see(photos, request.notes), brief))

    def _write(
        self, jobs: list[_Job], on_error: OnError | None, on_text: Callable[[str], Any] | None = None
    ) -> dict[Request, Story]:
        show = (lambda draft: on_text(self._story(jobs[0], draft).text)) if on_text else None
        try:
            drafts = self.wording.narrator.write([job.draft for job in jobs], self.manner, show)
        except PromptTooLongError as error:
            if len(jobs) > 1:  # One at a time, they show whose it is.
                return {request: story for job in jobs for request, story in self._write([job], on_error).items()}
            jobs[0].request.blame(error, on_error)
            return {}
        return {job.request: self._story(job, draft) for job, draft in zip(jobs, drafts, strict=True)}

    def _story(self, job: _Job, draft: Draft) -> Story:
        return self.wording.story(draft, job.photos, job.made_with, self.manner.record)

    def _titled(self, stories: dict[Request, Story]) -> dict[Request, Story]:
        """The owner's title comes before the model's, and that before the occasion."""
        titles = {request: " ".join((request.title or "").split()) for request in stories}
        untitled = [request for request, story in stories.items() if not titles[request] and story.sentences]
        written = self.wording.narrator.titles([stories[request].sentences[0].text for request in untitled])
        titles.update(zip(untitled, written, strict=True))
        return {request: replace(story, title=titles[request] or story.title) for request, story in stories.items()}
