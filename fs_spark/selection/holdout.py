"""Score lists of features on the hold-out. The scores report, and nothing that chooses may read them."""

from functools import partial
from typing import NamedTuple

from fs_spark.inputs.columns import Ids
from fs_spark.selection.ballot import Ballot
from fs_spark.selection.candidates import ids_of
from fs_spark.selection.choice import Choice
from fs_spark.selection.fits import RunTasks
from fs_spark.selection.judge import fit_judge
from fs_spark.selection.trim import spaced_sizes
from fs_spark.stats.rows import Rows
from fs_spark.stats.sample import Coded, Sample
from fs_spark.stats.scores import Score, headline_score
from fs_spark.stats.seeds import derive_seed

_CURVE_POINTS, _SHORTEST_CURVE, _CURVE_REACH = 7, 20, 3
_STOPPING_FOLDS = 8


class Scored(NamedTuple):
    subset: str
    size: int
    score: Score


def score_holdout(
    coded: Coded, holdout: Rows, ballot: Ballot, choice: Choice, seed: int, run_tasks: RunTasks
) -> list[Scored]:
    candidates = coded.sample.column_of.keys()
    ranked = [feature for feature in choice.order if feature in candidates and feature not in choice.twins]
    chosen = tuple(feature for feature in ids_of(choice.selected) if feature in candidates)
    longest = min(len(ranked), max(_CURVE_REACH * len(chosen), _SHORTEST_CURVE))
    sizes = sorted({*spaced_sizes(longest, _CURVE_POINTS).tolist(), len(chosen)} - {0})
    lists = [("selected", chosen), ("majority", ids_of(ballot.majority)), ("all", tuple(candidates))]
    lists += [("curve", tuple(sorted(ranked[:size]))) for size in sizes]

    distinct = sorted({features for _, features in lists}, key=lambda features: (-len(features), features))
    score = partial(_score, coded.sample, coded.recode(holdout), derive_seed(seed, "holdout"))
    scores = dict(zip(distinct, run_tasks([partial(score, features) for features in distinct]), strict=True))
    return [Scored(subset, len(features), scores[features]) for subset, features in lists]


def _score(pool: Sample, holdout: Sample, seed: int, features: Ids, threads: int) -> Score:
    pool, holdout = pool.select(features), holdout.select(features)
    folds = pool.folds(_STOPPING_FOLDS, seed)
    training, stopping = map(pool.take, folds[-1]) if folds else (pool, pool)  # one unit cannot be folded
    return headline_score(holdout, fit_judge(training, stopping, (), seed, threads).predict(holdout.codes))
