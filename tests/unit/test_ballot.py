"""What the methods' picks add up to."""

import numpy as np

from fs_spark.methods import METHODS
from fs_spark.methods.base import Selection
from fs_spark.selection.ballot import Ballot, MethodVotes


def ballot_of(*replicates):
    """Each replicate has a letter per feature: picked, undecided or neither."""
    marks = [np.array(list(replicate)) for replicate in replicates]
    selections = [Selection(each == "p", np.zeros(len(each)), each == "u") for each in marks]
    return Ballot([MethodVotes.of(METHODS["boruta"], 1.0, selections, range(len(marks[0])), len(marks[0]))])


def test_twins_that_take_turns_are_confirmed_together():
    ballot = ballot_of("p--", "-p-", "--p")
    assert not ballot.confirmed.any()
    assert ballot.pooled(np.array([0, 0, 2])).confirmed.tolist() == [True, False, False]


def test_two_undecided_twins_make_a_pick_and_one_does_not():
    pooled = ballot_of("uuu-u").pooled(np.array([0, 0, 2, 2, 4]))
    assert pooled.confirmed.tolist() == [True, False, False, False, False]
    assert pooled.support.tolist() == [1, 0, 0, 0, 0]
