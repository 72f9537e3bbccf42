"""The draft text is there to be edited, so freezing again must not lose the author's work."""

import zlib
from itertools import count
from pathlib import Path

_STAMP = b"\n<!-- pubbias draft "


def stamped(text: bytes) -> bytes:
    """Return the draft with a checksum at its end, in a comment that Markdown does not show."""
    return b"%s%s%08x -->\n" % (text, _STAMP, zlib.crc32(text))


def edited_draft(path: Path) -> dict[Path, bytes]:
    """Return the draft at `path` under a free name, if there is one and it has been edited."""
    if not path.is_file() or (content := path.read_bytes()) == stamped(content.rpartition(_STAMP)[0]):
        return {}
    names = (path.with_stem(f"{path.stem}-edited-{number}") for number in count(1))
    return {next(name for name in names if not name.exists()): content}
