"""Each thing that wmlr assumes of Flower beyond its public interface."""

import re
from pathlib import Path

import pytest
from flwr.app import ConfigRecord, Message, RecordDict
from flwr.common.constant import ErrorCode
from flwr.common.serde import message_to_proto
from flwr.supercore.inflatable.inflatable_object import get_all_nested_objects
from flwr.supercore.task_identity import TaskIdentity

import wmlr.flower
from wmlr.flower._flower_private import allow_new_messages, from_bytes, give_id, to_bytes
from wmlr.flower._protocol import Answer
from wmlr.flower._rounds import LOST_CODES

PUBLIC = {"flwr.app", "flwr.clientapp", "flwr.serverapp"}


def question():
    allow_new_messages()
    return Message(RecordDict({"r": ConfigRecord({"n": 3, "s": "é", "b": b"\0"})}), 7, "query")


def test_one_file_imports_private_modules():
    private = {
        path.name
        for path in Path(wmlr.flower.__file__).parent.glob("*.py")
        if set(re.findall(r"(?:from|import) (flwr[\w.]*)", path.read_text())) - PUBLIC
    }
    assert private == {"_flower_private.py"}


def test_a_message_needs_only_the_tasks_identity(monkeypatch):
    monkeypatch.setattr(TaskIdentity, "_run_id", None)
    with pytest.raises(RuntimeError):
        Message(RecordDict(), 7, "query")
    assert question().metadata.dst_node_id == 7


def test_a_reply_names_the_id_that_its_question_was_given():
    asked = question()
    name = give_id(asked)
    reply = Message(RecordDict(), reply_to=from_bytes(to_bytes(asked)))
    assert from_bytes(to_bytes(reply)).metadata.reply_to_message_id == name != give_id(asked)


def test_the_bytes_of_a_message_hold_its_content():
    assert dict(from_bytes(to_bytes(question())).content["r"]) == {"n": 3, "s": "é", "b": b"\0"}
    assert from_bytes(b"\xff") is None


@pytest.mark.parametrize("records", [RecordDict(), Answer(0, sums=bytes(2**21)).to_records()])
def test_those_bytes_are_flowers_own(records):
    reply = Message(records, reply_to=question())
    assert to_bytes(reply) == message_to_proto(reply).SerializeToString()


def test_the_codes_of_a_lost_message():
    names = "MESSAGE_UNAVAILABLE", "REPLY_MESSAGE_UNAVAILABLE", "NODE_UNAVAILABLE"
    assert {getattr(ErrorCode, name) for name in names} == LOST_CODES


@pytest.mark.parametrize("size", [0, 2**20, 2**20 + 1, 5 * 2**20 + 8])
def test_a_large_reply_is_many_small_objects(size):
    answer = Answer(3, sums=(bytes(range(251)) * (size // 251 + 1))[:size])
    reply = Message(answer.to_records(), reply_to=question())
    assert (
        max(len(part.deflate()) for part in get_all_nested_objects(reply).values()) < 1.01 * 2**20
    )
    assert Answer.from_records(reply.content) == answer
