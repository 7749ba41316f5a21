"""What to say when a package that comes with one of our extras is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def from_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the imports that only `purpose` needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "another package").partition(".")[0]
        raise ImportError(f"{purpose} needs {package}: pip install 'hf-visual-logits[{extra}]'") from error
