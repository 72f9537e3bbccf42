"""The files of a hand-off are replaced together or not at all."""

from pathlib import Path

import pytest
from support.models import POOLED, STUDIES

from pubbias_core.errors import InputError
from xl_addin.xlsx.saving import save

NAMES = ("copy.xlsx", "audit.xlsx", "replay.R", "draft.md")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("failure", [PermissionError(13, "Permission denied"), KeyboardInterrupt()])
@pytest.mark.parametrize("locked", NAMES[1:])
@pytest.mark.parametrize("existing", [NAMES, NAMES[1:]])
def test_a_locked_file_leaves_all_as_they_were(existing, locked, failure, tmp_path, monkeypatch):
    save({tmp_path / name: b"old" for name in existing})
    replace = Path.replace

    def as_on_windows(source, target):
        if locked in (source.name, target.name):
            raise failure
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    expected = (
        pytest.raises(InputError, match=f"{locked}.*close it")
        if isinstance(failure, OSError)
        else pytest.raises(KeyboardInterrupt)
    )
    with expected:
        save({tmp_path / name: b"new" for name in NAMES})
    assert contents(tmp_path) == dict.fromkeys(existing, b"old")


def test_a_folder_in_the_way_leaves_all_as_they_were(tmp_path):
    save({tmp_path / NAMES[0]: b"old"})
    (tmp_path / NAMES[1]).mkdir()
    with pytest.raises(InputError, match=NAMES[1]):
        save({tmp_path / name: b"new" for name in NAMES})
    assert contents(tmp_path) == {NAMES[0]: b"old"}


def test_replacing_leaves_only_the_new_files(tmp_path):
    for content in (b"old", b"new"):
        save({tmp_path / name: content for name in NAMES})
    assert contents(tmp_path) == dict.fromkeys(NAMES, b"new")


def test_freezing_again_keeps_a_draft_only_if_it_was_edited(model):
    model.put("A1", f"=META_POOL({STUDIES})", POOLED)
    draft = model.freeze().files[-1]
    fresh = draft.read_bytes()
    assert model.freeze().notices == ()
    for number in (1, 2):
        draft.write_bytes(edited := b"Judgement %d. " % number + fresh)
        kept = draft.with_name(f"copy-draft-edited-{number}.md")
        assert str(kept) in model.freeze().summary
        assert (kept.read_bytes(), draft.read_bytes()) == (edited, fresh)
