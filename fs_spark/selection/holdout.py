"""Score lists of features on the hold-out. The scores report, and nothing that chooses may read them."""

from functools import partial
from typing import NamedTuple

from fs_spark.config.thresholds import HOLDOUT_MODEL_CELLS, HOLDOUT_MODEL_ROWS
from fs_spark.inputs.columns import Ids
from fs_spark.selection.ballot import Ballot
from fs_spark.selection.candidates import Candidates, ids_of
from fs_spark.selection.choice import Choice
from fs_spark.selection.judge import predict
from fs_spark.selection.tasks import RunTasks
from fs_spark.stats.codebook import Encoder
from fs_spark.stats.rows import Rows
from fs_spark.stats.sample import Sample
from fs_spark.stats.scores import Score, headline_score, spaced_sizes
from fs_spark.stats.seeds import derive_seed

_SHORTEST_CURVE, _CURVE_REACH = 20, 3
_STOPPING_FOLDS = 8


class Scored(NamedTuple):
    subset: str
    size: int
    score: Score


def score_holdout(
    pool: Sample,
    encoder: Encoder,
    holdout: Rows,
    candidates: Candidates,
    ballot: Ballot,
    choice: Choice,
    seed: int,
    run_tasks: RunTasks,
) -> list[Scored]:
    offered = set(candidates.ids)
    ranked = [feature for feature in choice.order if feature in offered and feature not in choice.twins]
    chosen = tuple(feature for feature in ids_of(choice.selected) if feature in offered)
    longest = min(len(ranked), max(_CURVE_REACH * len(chosen), _SHORTEST_CURVE))
    sizes = sorted({*spaced_sizes(longest), len(chosen)} - {0})
    lists = [("selected", chosen), ("majority", ids_of(ballot.majority)), ("all", candidates.ids)]
    lists += [("curve", tuple(sorted(ranked[:size]))) for size in sizes]

    distinct = sorted({features for _, features in lists}, key=lambda features: (-len(features), features))
    seed = derive_seed(seed, "holdout")
    training = pool.subsample(seed, min(HOLDOUT_MODEL_ROWS, HOLDOUT_MODEL_CELLS // pool.width))
    score = partial(_score, training, encoder.recode(holdout), seed)
    scores = dict(zip(distinct, run_tasks([partial(score, features) for features in distinct]), strict=True))
    return [Scored(subset, len(features), scores[features]) for subset, features in lists]


def _score(pool: Sample, holdout: Sample, seed: int, features: Ids, threads: int) -> Score:
    pool, holdout = pool.select(features), holdout.select(features)
    folds = pool.folds(_STOPPING_FOLDS, seed)
    training, stopping = map(pool.take, folds[-1]) if folds else (pool, pool)  # one unit cannot be folded
    return headline_score(holdout, predict(training, stopping, holdout.codes, seed, threads))
