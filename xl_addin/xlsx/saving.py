"""Writing files whole or not at all."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pubbias_core.errors import InputError


def save(files: Mapping[Path, bytes], *, inputs: Iterable[Path] = ()) -> None:
    """Write each file beside its place, then move in all or none. None may be one of `inputs`."""
    for source in inputs:
        for path in files:
            if path.exists() and path.samefile(source):
                raise InputError(f"{path}: this is the input file. Choose another name for the output.")
    drafts = {path: _beside(path, "part") for path in files}
    try:
        for path, content in files.items():
            drafts[path].write_bytes(content)
        with ExitStack() as moves:
            for number, (path, draft) in enumerate(drafts.items(), 1):
                # The last move is never undone, so a single file is replaced in one step.
                if number < len(drafts):
                    moves.enter_context(_restored_on_failure(path))
                draft.replace(path)
    except OSError as error:
        advice = " If it is open in Excel, close it." if isinstance(error, PermissionError) else ""
        raise InputError(f"{path}: cannot be written: {error.strerror}.{advice}") from error
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()


@contextmanager
def _restored_on_failure(path: Path) -> Iterator[None]:
    """Set a file aside, and put things back as they were if the block fails or is interrupted."""
    earlier = path.replace(_beside(path, "old")) if path.is_file() else None
    try:
        yield
    except BaseException:
        if earlier:
            earlier.replace(path)
        elif path.is_file():
            path.unlink()
        raise
    if earlier:
        earlier.unlink()


def _beside(path: Path, kind: str) -> Path:
    return path.with_name(f".{path.name}.{os.getpid()}.{kind}")
