"""The kernels keep only the state and the fields that a rank function can reach."""

import numba
import pytest

from nocsim.config.scheduling.rank import words_used
from nocsim.hooks.helpers import names_used


@numba.njit
def last_word(state):
    return state[3]


def updates(packet, now, state):
    state[1] += packet.flits
    state[0] = now
    return state[1]


def renames(packet, now, words):
    other = words
    return other[2]


def loops(packet, now, state):
    for word in range(3):
        state[word] += 1
    return state[0]


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda packet, now, state: now, 1),
        (lambda packet, now, state: state[2], 3),
        (updates, 2),
        (renames, 4),
        (loops, 4),
        (lambda packet, now, state: state[-1], 4),
        (lambda packet, now, state: state[1 + now % 2], 4),
        (lambda packet, now, state: state[1:].sum(), 4),
        (lambda packet, now, state: last_word(state), 4),
        (lambda packet, now, state: sum([state[x] for x in range(4)]), 4),
    ],
)
def test_words(function, words):
    assert words_used(function) == words


@numba.njit
def slack_of(packet):
    return packet.slack


@pytest.mark.parametrize(
    ("function", "may"),
    [
        (updates, False),
        (lambda packet, now, state: packet.flits + packet.hops, False),
        (lambda p, now, state: now + p.slack, True),
        (lambda packet, now, state: packet["slack"], True),
        (lambda packet, now, state: slack_of(packet), True),
    ],
)
def test_slack(function, may):
    assert ("slack" in names_used(function)) == may
