"""Classes for Protocol Buffers messages, from a list of just the fields that tuimon reads."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError

# At some damage protobuf 3.20 only warns, and gives half a message. As an error, that is a SystemError.
warnings.filterwarnings("error", "Unexpected end-group tag", RuntimeWarning, re.escape(__name__))


def message_classes(package: str, schema: Mapping[str, Mapping[int, str]]) -> dict[str, Any]:
    """`schema` has, by message and field number, the type, with [] if it is repeated, and the name.

    Declare text as bytes, since protobuf's versions differ on what is not UTF-8.
    """
    file = descriptor_pb2.FileDescriptorProto(name=f"{package}.proto", package=package)
    for message_name, fields in schema.items():
        message = file.message_type.add(name=message_name)
        for number, declaration in fields.items():
            declared, name = declaration.split()
            kind = declared.removesuffix("[]")
            field = message.field.add(name=name, number=number)
            field.label = field.LABEL_OPTIONAL if kind == declared else field.LABEL_REPEATED
            if kind in schema:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{package}.{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    classes = message_factory.GetMessages([file])
    return {name: classes[f"{package}.{name}"] for name in schema}


def parse(message_class: Any, data: bytes) -> Any:
    """Raises DecodeError at bytes that are no such message."""
    try:
        return message_class.FromString(data)
    except SystemError as error:
        raise DecodeError from error


def text(field: bytes) -> str:
    return field.decode(errors="replace")
