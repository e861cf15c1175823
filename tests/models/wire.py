"""Protobuf by hand, for files that no serialiser would write."""


def number(value):
    groups = [(value >> shift) & 0x7F | 0x80 for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([*groups[:-1], groups[-1] & 0x7F])


def prefix(field, length):
    return number(field << 3 | 2) + number(length)


def nested(field, body):
    return prefix(field, len(body)) + body


def split(data):
    """Returns each field of a message as its number, its bytes and its body."""

    def read(at):
        end = next(index for index in range(at, len(data)) if data[index] < 0x80) + 1
        return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[at:end])), end

    fields, at = [], 0
    while at < len(data):
        key, body = read(at)
        if key & 7 == 2:
            length, body = read(body)
            end = body + length
        else:
            end = read(body)[1] if key & 7 == 0 else body + (4 if key & 7 == 5 else 8)
        fields.append((key >> 3, data[at:end], data[body:end]))
        at = end
    return fields


UNKNOWN = [
    number(90 << 3) + number(2**63),
    number(91 << 3 | 1) + b"eightish",
    number(92 << 3 | 5) + b"four",
    nested(93, b"\x2a" * 1500),
    # A group, with what would be an initializer, a graph and a payload if it stood outside.
    number(94 << 3 | 3)
    + nested(5, b"\x08\x01")
    + nested(7, b"")
    + nested(9, bytes(1500))
    + number(94 << 3 | 4),
]


def rewritten(data, descriptor, chance):
    """Encodes a message another way: shuffled, with unknown fields, and single messages in two halves."""
    queues = {}
    for field, whole, body in split(data):
        described = descriptor.fields_by_number[field]
        pieces = [whole]
        if described.message_type:
            inner = rewritten(body, described.message_type, chance)
            cut = chance.randrange(len(inner) + 1)
            halves = [inner] if described.is_repeated or chance.random() < 0.7 else [inner[:cut], inner[cut:]]
            pieces = [nested(field, b"".join(half)) for half in halves]
        queues.setdefault(field, []).extend(pieces)
    if chance.random() < 0.2:
        queues[0] = [chance.choice(UNKNOWN)]
    order = [field for field, queue in queues.items() for _ in queue]
    chance.shuffle(order)
    return [queues[field].pop(0) for field in order]
