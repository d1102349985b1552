import json
import struct
from pathlib import Path

import pytest

import wmlr
from wmlr.flower._checkpoint import Checkpoint, Header

# Packed from the format's description, without the code under test. Never write it again.
FIXTURE = Path(__file__).with_name("checkpoint_v1.bin")
FINGERPRINTS = {"east": "e1", "süd": "5d"}
HEADER = Header('{"formula":"y ~ x"}', "0f" * 16, fingerprints=FINGERPRINTS)
ROUNDS = {b"second": struct.pack("<2d", 1.5, -2), b"third": struct.pack("<d", 1e-300)}


def resume(path, fingerprints=FINGERPRINTS):
    checkpoint = Checkpoint.resume(path, HEADER.specification, ["süd", "east"])
    for site, fingerprint in fingerprints.items():
        assert checkpoint.header.recognises(site, fingerprint)
    return checkpoint


def complete(checkpoint):
    for question, sums in ROUNDS.items():
        if checkpoint.replay(question) is None:
            checkpoint.append(question, sums)
    return checkpoint.path


def replayed(checkpoint):
    return {question: checkpoint.replay(question) for question in ROUNDS}


def test_version_one_still_opens_and_is_sealed_as_its_rounds_are_asked_again(tmp_path):
    path = tmp_path / "checkpoint"
    path.write_bytes(FIXTURE.read_bytes())
    assert resume(path).header.fit == HEADER.fit
    assert not resume(path, {}).header.recognises("east", "e2")
    assert replayed(resume(complete(resume(path)))) == ROUNDS
    assert ROUNDS[b"second"] not in path.read_bytes()


def test_no_sum_can_be_read_without_every_sites_fingerprint(tmp_path):
    path = complete(Checkpoint(tmp_path / "checkpoint", HEADER))
    assert replayed(resume(path)) == ROUNDS
    assert replayed(resume(path, {"east": "e1"})) == dict.fromkeys(ROUNDS)
    assert resume(path).replay(b"fourth") is None


def test_a_file_cut_at_any_byte_keeps_its_whole_rounds_and_can_be_completed(tmp_path):
    path = complete(Checkpoint(tmp_path / "checkpoint", HEADER))
    whole = path.read_bytes()
    start = whole.index(b"\n") + 1
    for length in range(start, len(whole)):
        path.write_bytes(whole[:length])
        checkpoint = resume(path)
        assert checkpoint.unused_rounds == (length >= start + 8 + 32 + 12 + 16 + 16)
        assert replayed(resume(complete(checkpoint))) == ROUNDS
        assert path.stat().st_size == len(whole)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a checkpoint"),
        ("y,x\n", "not a checkpoint"),
        ("[]\n", "not a checkpoint"),
        (json.dumps({"format": "wmlr checkpoint", "format_version": 1}), "not a checkpoint"),
        (json.dumps({"format": "wmlr checkpoint", "format_version": 3}), "newer release"),
    ],
)
def test_a_foreign_file_is_refused(tmp_path, content, message):
    (tmp_path / "checkpoint").write_text(content)
    with pytest.raises(wmlr.InputError, match=message):
        resume(tmp_path / "checkpoint")
