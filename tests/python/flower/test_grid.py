"""The messages' bytes, and the route through Flower's records."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from flwr.app import ConfigRecord, Error, Message, RecordDict
from flwr.common.constant import ErrorCode
from flwr.supercore.inflatable.inflatable_object import get_all_nested_objects

import wmlr.flower
from wmlr.flower._grid import LOST_CODES, GridRoute, from_records, to_records
from wmlr.flower._protocol import Answer, Question

PUBLIC = {"flwr.app", "flwr.clientapp", "flwr.serverapp"}
QUESTION = Question("0f", 2, "é\n", request=b"\n\0\xff", signs=b"\1", margins=True)


def test_only_flowers_public_modules_are_imported():
    for path in Path(wmlr.flower.__file__).parent.glob("*.py"):
        assert set(re.findall(r"(?:from|import) (flwr[\w.]*)", path.read_text())) <= PUBLIC


def test_the_built_in_route_loads_nothing_of_flower():
    modules = "_coordinator", "_hub", "_preflight", "_site", "_uplink"
    code = f"import sys; from wmlr.flower import {', '.join(modules)}; print('flwr' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", code]).strip() == b"False"


def test_a_message_comes_back_whole_or_is_malformed():
    message = QUESTION.to_bytes()
    assert Question.from_bytes(message) == QUESTION
    damaged = [message[:end] for end in range(len(message))]
    damaged += [message + b"\0", Answer(2).to_bytes(), b"[]\n", b"[" * 10**5 + b"\n"]
    damaged += [message.replace(b'"request": 3', b'"request": 5').replace(b's": 1', b's": -1')]
    for bad in damaged:
        with pytest.raises(wmlr.InputError, match="the message is malformed"):
            Question.from_bytes(bad)


def test_the_records_of_another_release_are_named_so():
    with pytest.raises(wmlr.InputError, match="version 2, not 3: run one release"):
        Answer.from_bytes(from_records(RecordDict({"wmlr": ConfigRecord({"version": 2})})))


@pytest.mark.parametrize("size", [0, 2**20, 2**20 + 1, 5 * 2**20 + 8])
def test_a_large_reply_is_many_small_objects(in_flowers_runtime, size):
    data = (bytes(range(251)) * (size // 251 + 1))[:size]
    message = Message(to_records(data), 7, "query")
    assert (
        max(len(part.deflate()) for part in get_all_nested_objects(message).values()) < 1.01 * 2**20
    )
    assert from_records(message.content) == data


def test_the_codes_of_a_lost_message():
    names = "MESSAGE_UNAVAILABLE", "REPLY_MESSAGE_UNAVAILABLE", "NODE_UNAVAILABLE"
    assert {getattr(ErrorCode, name) for name in names} == LOST_CODES


class OneNode:
    """A grid whose node 7 gives the same reply to every message."""

    def __init__(self, content):
        self.content = content

    def get_node_ids(self):
        return [7]

    def push_messages(self, messages):
        (self.message,) = messages
        vars(self.message.metadata)["_message_id"] = "id"
        return ["id"]

    def pull_messages(self, message_ids):
        return [Message(self.content, reply_to=self.message) for _ in message_ids]


@pytest.mark.parametrize(
    ("content", "reply"),
    [
        (to_records(b"sums"), b"sums"),
        (Error(ErrorCode.NODE_UNAVAILABLE, "gone"), None),
        (Error(2, "KeyError: a cell"), "its node failed with Flower's code 2"),
    ],
)
def test_a_nodes_error_is_never_quoted(in_flowers_runtime, content, reply):
    route = GridRoute(OneNode(content), {"east": 7, "west": 8}, 60)
    assert route.send({"east": b"?", "west": b"?"}) == ["east"]
    assert list(route.replies()) == [("east", reply)]
    assert list(route.replies()) == []
