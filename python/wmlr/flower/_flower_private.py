"""All that the built-in route takes from outside Flower's public interface.

tests/python/flower/test_flower_private.py checks each assumption, and that no other file makes one.
"""

import secrets

from flwr.app import Message
from flwr.common.serde import message_from_proto
from flwr.common.serde_utils import metadata_to_proto
from flwr.proto.message_pb2 import Message as MessageProto
from flwr.supercore.task_identity import TaskIdentity

_FIELDS = {bool: "bool", int: "sint64", str: "string", bytes: "bytes"}


def allow_new_messages() -> None:
    """A new message takes its sender from here, which Flower's own runtime would have set."""
    TaskIdentity.run_id = TaskIdentity.node_id = TaskIdentity.task_id = 1


def give_id(message: Message) -> str:
    """As a SuperLink would. A reply then names it."""
    vars(message.metadata)["_message_id"] = secrets.token_hex(16)
    return message.metadata.message_id


def to_bytes(message: Message) -> bytes:
    """As Flower encodes it, but in place: Flower copies each value at every level of nesting."""
    proto = MessageProto(metadata=metadata_to_proto(message.metadata))
    proto.content.SetInParent()
    for key, record in message.content.config_records.items():
        items = proto.content.items.add(key=key).config_record.items
        for name, value in record.items():
            setattr(items.add(key=name).value, _FIELDS[type(value)], value)
    return bytes(proto.SerializeToString())


def from_bytes(data: bytes) -> Message | None:
    """None if they are not a message."""
    try:
        return message_from_proto(MessageProto.FromString(data))
    except Exception:  # Flower's decoders raise errors of many types.
        return None
