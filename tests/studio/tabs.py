"""A tab without a browser. Jobs run when the test says so."""

import json

from hf_visual_logits.studio.actions import ACTIONS
from hf_visual_logits.studio.shelf import Visitor
from hf_visual_logits.studio.view import view_of

OWNER = Visitor("owner", is_trusted=True)


class Worker(list):
    def submit(self, *job):
        self.append(job)

    def finish(self):
        while self:
            run, *arguments = self.pop(0)
            run(*arguments)


class Tab:
    def __init__(self, shelf, visitor=OWNER, id=None):
        self.shelf, self.visitor, self.id = shelf, visitor, id or shelf.begin(visitor).place.id
        self.begin("resume")

    @property
    def desk(self):
        return self.shelf.find(self.visitor, self.id)

    def begin(self, action, **arguments):
        ACTIONS[action](self.desk, **arguments)
        return view_of(self.desk)

    def do(self, action, **arguments):
        self.begin(action, **arguments)
        self.shelf.workshop.writer.finish()
        return self.begin("look")

    def send(self, name, content, after=0):
        (path := self.desk.expect(name, len(content))).write_bytes(content)
        try:
            self.desk.receive(name, path, after)
        finally:
            self.desk.abandon(path)

    def add(self, *paths):
        for path in paths:
            self.send(path.name, path.read_bytes())
        return self.do("add")

    def open(self, story):
        self.send("story.json", story if isinstance(story, bytes) else json.dumps(story).encode())
        return self.do("add")

    def download(self, kind):
        view = self.do("download", kind=kind)
        assert view["ready"], view["notices"]
        return self.desk.ready.read_bytes()

    def each(self, name, among="cards"):
        cards = self.begin("look")["board"][among]
        return [list(card[name]) if name == "sentences" else card[name] for card in cards]

    def titles(self):
        return [entry.title for entry in self.shelf.entries(self.visitor)]

    def files(self):
        return [path for path in self.desk.place.path.iterdir() if path.name not in ("story.json", "lock")]
