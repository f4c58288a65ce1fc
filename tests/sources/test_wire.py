import zlib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuimon.sources.agent import wire
from tuimon.sources.agent.server import SendWindow
from tuimon.sources.messages import Chunk


@given(st.lists(st.tuples(st.binary(max_size=7), st.text(), st.binary())), st.integers(1, 50))
def test_packets_pass_through_noise_and_any_cuts(parts, size):
    stream = b"".join(noise + wire.pack([Chunk(name, 1, 0.5, data)]) for noise, name, data in parts)
    unpacker = wire.Unpacker()
    packets = [
        packet for at in range(0, len(stream), size) for packet in unpacker.feed(stream[at : at + size])
    ]
    received = [(entry.fields["name"], wire.expand(entry.body)) for _, (entry,) in packets]
    assert received == [(name, data) for _, name, data in parts]


@given(st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_a_damaged_packet_never_gives_other_data(place, damage):
    packet = bytearray(wire.pack([Chunk("log", 0, 0.0, b"rows" * 9)]))
    place %= len(packet)
    packet[place : place + len(damage)] = damage
    with suppress(wire.PacketError):
        for _, messages in wire.Unpacker().feed(bytes(packet)):
            assert {wire.expand(entry.body) for entry in messages} <= {b"rows" * 9}


def test_data_that_would_fill_the_memory_is_refused(monkeypatch):
    monkeypatch.setattr(wire, "_MAX_BYTES", 1000)
    with pytest.raises(wire.PacketError):
        wire.expand(zlib.compress(bytes(2000)))


def test_the_window_closes_until_the_viewer_answers_and_widens_on_a_fast_link():
    window = SendWindow()
    window.under_way = 1_000_000
    assert not window.is_open
    window.acknowledge(600_000)
    assert window.is_open
