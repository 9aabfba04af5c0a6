"""Text is decoded strictly, in one encoding, which is named unless it is UTF-8."""

import pytest

from tests.sources.reading import read, refusal, save
from thresholds.sources.formats.files import decode
from thresholds.sources.workspace import Workspace

HEADER = "label,score,note\n"
PLAIN = "1,0.75,nothing to report\n0,0.25,nothing to report\n" * 5_000


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_one_accent_far_into_the_file(tmp_path, encoding):
    path = save(tmp_path, (HEADER + PLAIN + "1,0.5,café\n").encode(encoding))
    assert len(read(path, label="label", scores=("score",)).labels) == 10_001
    got = read(path, by="note")
    assert got.groups[-1] == "café"
    assert any("read as cp1252" in note for note in got.notes) == (encoding == "cp1252")


@pytest.mark.parametrize("padding", range(65_530, 65_538))
def test_a_character_across_the_end_of_a_block(tmp_path, padding):
    with Workspace() as space:
        path = save(tmp_path, "a" * padding + "東" * 50_000)
        assert decode(path, "a", None, space) == (path, "utf-8")


@pytest.mark.parametrize(
    ("encoding", "note"),
    [
        ("utf-8", "Москва"),
        ("utf-8-sig", "a"),
        ("utf-16", "東京"),
        ("utf-16-be", "é"),
        ("cp1252", "“Genève”"),
        ("cp1251", "Москва"),
        ("shift_jis", "東京"),
        ("shift_jis", "こんにちは、ソフト表"),
    ],
)
def test_the_codec_gives_the_same_bytes_back(tmp_path, encoding, note):
    content = (HEADER + f'1,0.5,"{note}\r\n"\r\n' * 3).encode(encoding)
    with Workspace() as space:
        path, codec = decode(save(tmp_path, content), "a", None, space)
        assert path.read_bytes().decode("utf-8-sig").encode(codec) == content


def test_one_japanese_word_among_many_rows(tmp_path):
    path = save(tmp_path, (HEADER + "1,0.5,承認\n" + PLAIN).encode("shift_jis"))
    assert read(path, by="note").groups[0] == "承認"


def test_a_byte_that_does_not_fit_is_an_error(tmp_path):
    mixed = save(tmp_path, (HEADER + "0,0.5,é\n" + PLAIN).encode() + b"1,0.5,\xe9\n")
    assert "not valid utf-8" in refusal(mixed) and "--encoding" in refusal(mixed)
    assert len(read(mixed, encoding="latin-1").labels) == 10_002
    undefined = save(tmp_path, (HEADER + "0,0.5,café\n" + PLAIN).encode("cp1252") + b"1,0.5,\x81\n")
    assert "not valid cp1252" in refusal(undefined)
