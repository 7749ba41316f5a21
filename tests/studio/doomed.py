"""`python -m tests.studio.doomed PORT WORDS`: a studio with no models, which is killed halfway through saving WORDS."""

import os
import signal
import sys
from types import SimpleNamespace

from hf_visual_logits.studio.desk import Workshop
from hf_visual_logits.studio.listening import Listener
from hf_visual_logits.studio.shelf import Shelf
from hf_visual_logits.studio.store import Store, stories_folder


def die_or_go_on(file):
    if any(sys.argv[2] in path.read_text() for path in stories_folder().glob("*/*")):
        os.ftruncate(file, os.fstat(file).st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    os.fsync = die_or_go_on
    workshop = Workshop(SimpleNamespace(picks=8, take_instructions=True), None, None)
    listener = Listener(Shelf(Store(stories_folder()), workshop), "127.0.0.1", int(sys.argv[1]))
    print(listener.url, flush=True)
    listener.thread.join()
