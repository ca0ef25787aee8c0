"""A line of a watch, which kopf has to decode again."""

import json

from footprint.connection.decoding import MAX_DEPTH, decode_event


def event(inner: str) -> bytes:
    return f'{{"type": "ADDED", "object": {{"a": {inner}}}}}'.encode()


def test_a_wide_object_stays_whole():
    wide = [{"key": ["]"]}] * 1000
    assert decode_event(event(json.dumps(wide)))["object"] == {"a": wide}


def test_a_deep_object_is_cut_even_behind_brackets_in_its_text():
    decoded = json.dumps(decode_event(event('["]",' * 20_000 + "0" + "]" * 20_000)))
    assert decoded.count("[") == MAX_DEPTH - 2 and "null" in decoded
