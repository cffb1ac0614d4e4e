from contextlib import suppress

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from sensors.messages import VERSION, Belief, Evidence, MessageError, decode, encode, quantised


@st.composite
def messages(draw):
    random, rank = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(0, 2))
    n = draw(st.integers(1, 9))
    arrays = [random.normal(size=shape) for shape in ((2, n), (2, rank, n), (1, 2, rank, rank))]
    return draw(st.sampled_from([Evidence(*arrays, 2, 0.5), Belief(*arrays, 3, True)]))


widths = st.none() | st.integers(1, 32)


@given(messages())
def test_round_trip(message):
    for name, value in decode(encode(message), type(message))._asdict().items():
        assert np.array_equal(value, getattr(message, name))


@given(messages(), st.integers(1, 32))
def test_quantised_values_are_within_half_a_step(message, bits):
    scale = np.arcsinh
    arrived = decode(encode(message, bits), type(message))
    for sent, received, simulated in zip(message[:2], arrived, quantised(message, bits), strict=False):
        assert np.array_equal(received, simulated)
        half_step = np.ptp(scale(sent), axis=-1, keepdims=True) / (2**bits - 1) / 2
        assert (abs(scale(sent) - scale(received)) <= half_step + 1e-12).all()


@given(messages(), widths, st.data())
def test_truncated_and_oversized_messages_are_refused(message, bits, data):
    whole = encode(message, bits)
    for bad in (whole[: data.draw(st.integers(0, len(whole) - 1))], whole + data.draw(st.binary(min_size=1))):
        with pytest.raises(MessageError):
            decode(bad, type(message))
    with pytest.raises(MessageError, match="over the limit"):
        decode(whole, type(message), max_bytes=len(whole) - 1)


@given(messages(), st.integers(-5, 300).filter(lambda version: version != VERSION) | st.text() | st.none())
def test_other_versions_and_kinds_are_refused(message, version):
    with pytest.raises(MessageError, match="version"):
        decode(msgpack.packb([version, *msgpack.unpackb(encode(message))[1:]]), type(message))
    with pytest.raises(MessageError, match="another kind"):
        decode(encode(message), Evidence if isinstance(message, Belief) else Belief)


@given(
    st.lists(st.integers(-3, 2**62), min_size=1, max_size=3).filter(
        lambda shape: np.prod(shape, dtype=float) != 2
    )
)
def test_a_shape_that_the_bytes_do_not_fill_is_refused(shape):
    with pytest.raises(MessageError):
        decode(msgpack.packb([VERSION, "B", *[[shape, bytes(16)]] * 3, 1, False]), Belief)


@settings(max_examples=300)
@given(messages(), widths, st.data())
def test_a_damaged_byte_gives_a_message_or_a_refusal(message, bits, data):
    damaged = bytearray(encode(message, bits))
    damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    with suppress(MessageError), np.errstate(all="ignore"):
        assert isinstance(decode(bytes(damaged), type(message)), type(message))
