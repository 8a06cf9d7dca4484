"""A value of each JMS type and a body of each kind, as Java and the native API show them."""

import base64
from typing import Any, NamedTuple

SERIALIZED = b"\xac\xed\x00\x05t\x00\x02hi"  # Java's String "hi".

# By JMS's name for its type: a value, how Java shows it, and its form in the native API.
VALUES = {
    "Boolean": (True, "Boolean true", True),
    "Byte": (-2, "Byte -2", -2),
    "Double": (0.25, "Double 0.25", 0.25),
    "Float": (1.5, "Float 1.5", 1.5),
    "Int": (70000, "Integer 70000", 70000),
    "Long": (2**40, "Long 1099511627776", 2**40),
    "Short": (-300, "Short -300", -300),
    "String": ("é😀", "String é😀", "é😀"),
}
ITEMS = VALUES | {"Bytes": (b"\0\xff", "byte[] 00ff", "AP8="), "Char": ("é", "Character é", "é")}
UNTOLD = {"Byte", "Bytes", "Char", "Float", "Int", "Short"}  # JSON does not tell these types.


class Body(NamedTuple):
    java: list[str]
    native: dict[str, Any]


BODIES = {
    "none": Body(["none"], {}),
    "text": Body(["text", "String é😀"], {"body": "é😀"}),
    "bytes": Body(["bytes", "byte[] 00ff"], {"bodyBase64": "AP8="}),
    "object": Body(["object", "String hi"], {"bodyBase64": base64.b64encode(SERIALIZED).decode()}),
    "map": Body(
        ["map", *(f"{name}={ITEMS[name][1]}" for name in sorted(ITEMS))],
        {
            "items": {name: native for name, (_, _, native) in ITEMS.items()},
            "itemTypes": {name: name.lower() for name in UNTOLD},
        },
    ),
    "stream": Body(
        ["stream", *(shown for _, shown, _ in ITEMS.values())],
        {
            "items": [native for _, _, native in ITEMS.values()],
            "itemTypes": {str(i): name.lower() for i, name in enumerate(ITEMS) if name in UNTOLD},
        },
    ),
}


def make(session, kind):
    if kind == "text":
        return session.createTextMessage("é😀")
    if kind == "object":
        return session.createObjectMessage("hi")
    message = getattr(session, f"create{'' if kind == 'none' else kind.title()}Message")()
    if kind == "bytes":
        message.writeBytes(b"\0\xff")
    for name, (value, _, _) in ITEMS.items():
        if kind == "map":
            getattr(message, f"set{name}")(name, value)
        elif kind == "stream":
            getattr(message, f"write{name}")(value)
    return message
