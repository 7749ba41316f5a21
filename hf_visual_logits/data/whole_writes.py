"""Writing a file so that a failure or a kill leaves the old one as it was."""

import os
import shutil
from pathlib import Path
from uuid import uuid4


def write_whole(path: Path, content: bytes) -> None:
    """A file that is already there keeps its permissions, and a link stays a link."""
    target = path.resolve()
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # The draft's name would tell nobody anything.
    finally:
        draft.unlink(missing_ok=True)
