import io
from threading import Barrier, get_ident

import pytest

from hf_visual_logits.photos.side_by_side import check_readable, side_by_side
from tests import tiny


def test_files_are_worked_on_at_once_and_come_back_in_order(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    meeting = Barrier(2, timeout=60)
    assert side_by_side(lambda name: (meeting.wait(), name.upper())[1], list("abcd")) == list("ABCD")


@pytest.mark.parametrize("photo", [io.BytesIO(), tiny.photo("grass")])
def test_what_is_open_is_left_to_the_callers_thread(photo):
    assert side_by_side(lambda _: get_ident(), ["a.jpg", photo, photo]) == [get_ident()] * 3


def test_a_glimpse_finds_the_first_photo_that_is_cut_off(tmp_path):
    tiny.photo("grass").resize((1600, 1200)).save(whole := tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes(whole.read_bytes()[:-200])
    check_readable([whole, whole])
    with pytest.raises(ValueError, match=r"cut\.jpg: cannot read"):
        check_readable([whole, tmp_path / "cut.jpg", tmp_path / "missing.jpg"])
