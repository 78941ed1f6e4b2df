"""The whole run. Each stage is a plain function between frozen values, and gets only the settings that it needs."""

from typing import NamedTuple

from fs_spark.config.settings import Bagging, Config, Counting, PoolSize, Replicates
from fs_spark.inputs.columns import Ids
from fs_spark.inputs.features import check_columns
from fs_spark.inputs.source import Source
from fs_spark.outputs.decision import Decision
from fs_spark.selection.bagging import bag
from fs_spark.selection.ballot import count_votes
from fs_spark.selection.candidates import Candidates
from fs_spark.selection.choice import Choice, choose_by_majority
from fs_spark.selection.evidence import weigh_evidence
from fs_spark.selection.fits import Fit, check_methods, fit_methods, sampled_methods
from fs_spark.selection.holdout import score_holdout
from fs_spark.selection.nomination import Field, nominate
from fs_spark.selection.reasons import explain
from fs_spark.selection.screens import admit, screen
from fs_spark.selection.significance import Significance, find_significance, find_significance_of_decoys, first_cut
from fs_spark.selection.tasks import RunTasks
from fs_spark.spark.pool import Pool, find_additions, make_pool
from fs_spark.spark.sample import Drawn, draw_samples, plan_pool
from fs_spark.spark.scan import scan_rows
from fs_spark.spark.split import join_copies
from fs_spark.spark.table import Table, count_rows
from fs_spark.stages import Stages
from fs_spark.stats.codebook import Codebook
from fs_spark.stats.decoys import decoy_id
from fs_spark.stats.measured import Measured, measure
from fs_spark.stats.plan import plan_scan


class Prepared(NamedTuple):
    """What the reads and the screens leave for the models."""

    table: Table
    drawn: Drawn
    measured: Measured
    pool: Pool
    candidates: Candidates


def run(source: Source, config: Config, stage: Stages, tasks: RunTasks) -> Decision:
    check_columns(source, config)
    table = stage("count", count_rows, source, config.only(Counting), config.sampling.column, config.csv.spellings)
    return decide(table, config, stage, tasks)


def decide(table: Table, config: Config, stage: Stages, tasks: RunTasks) -> Decision:
    features, target, seed, sampling = table.features, table.census.target, config.seed, config.sampling
    withheld, sampled = features.ids(config.withheld), sampled_methods(config.voters)
    check_methods(config.voters, target.classes, min(len(features.names) - len(withheld), sampling.max_columns))
    stage.progress.say(table.census.describe(len(features.names) - len(withheld)))

    # These read the table, and know nothing of `exclude` and `keep`.
    drawn = stage("sample", draw_samples, table, sampling.only(PoolSize), seed)
    plan = stage("plan", plan_scan, drawn.probe, features, target.classes, table.census.periods, config.binning)
    codebook = draw = None
    if sampled or config.vote.rule == "evidence" or table.census.rule.by != "nothing":
        codebook = stage("plan", Codebook.of, drawn.sample, plan)
        draw = stage("plan", plan_pool, drawn, codebook.row_bytes, sampling.only(PoolSize), *sampling.parts)
    scanned = stage("scan", scan_rows, table, drawn, plan, codebook, draw)

    sample = stage("measure", join_copies, drawn.sample, drawn.split, withheld)
    measured = stage("measure", measure, features, target, plan, scanned.tally, sample, config.section("iv").monotonic)
    screened = stage("screen", screen, measured, withheld, config.screens)
    candidates, set_aside = admit(screened, config.keep, config.max_features)

    fits: list[Fit] = []
    scores, pooled_rows = [], len(scanned.pool) or len(sample)
    if codebook is None or not candidates.ids:
        ballot = count_votes(config.voters, config.vote.weights, measured.statistics, candidates.ids, [])
        choice = choose_by_majority(ballot, candidates)
    else:
        stage.progress.say(f"The models draw on {pooled_rows:,} of {measured.training_rows:,} training rows")
        joined_without = withheld if sample is not drawn.sample else ()
        pool = stage("encode", make_pool, scanned.pool, codebook, measured, drawn.split, joined_without, seed)
        prepared = Prepared(table, drawn, measured, pool, candidates)
        field, decoys, fits = _vote(prepared, config, stage, tasks)
        ballot = field.ballot
        if decoys:
            choice = _choose(prepared, field, decoys, config, stage, tasks)
        else:
            choice = stage("vote", choose_by_majority, ballot, candidates)
        if len(scanned.holdout.sample):
            holdout = pool.sample, pool.encoder, scanned.holdout.sample
            scores = stage("validate", score_holdout, *holdout, candidates, ballot, choice, seed, tasks)
    verdicts = choice.verdicts | set_aside
    return Decision(
        drawn.census,
        scanned.holdout,
        measured,
        pooled_rows,
        screened,
        candidates,
        fits,
        ballot,
        choice,
        verdicts,
        scores,
    )


def _vote(prepared: Prepared, config: Config, stage: Stages, tasks: RunTasks) -> tuple[Field, Field | None, list[Fit]]:
    """Test the candidates and let the methods vote. For the evidence rule, their decoys go the same way."""
    _, _, measured, pool, candidates = prepared
    ids, most, seed = candidates.ids, config.sampling.max_columns, config.seed
    tests = stage("test", find_significance, measured, pool.sample, ids, seed)
    modelled, decoy_tests = first_cut(tests, most, candidates.kept), None
    if config.vote.rule == "evidence":
        decoy_tests = stage("test", find_significance_of_decoys, measured, pool.encoder.codebook, pool.decoys, ids)
    shuffled: Ids = first_cut(decoy_tests, most) if decoy_tests else ()

    fitting = (pool.decoys, modelled, shuffled, len(ids), config.sampling.only(Replicates), seed, tasks)
    by_method = stage.each("fit", fit_methods, sampled_methods(config.voters), *fitting)
    fits = [fit for own in by_method for fit in own]

    def field_of(tests: Significance, modelled: Ids, fits: list[Fit]) -> Field:
        ballot = stage("ballot", count_votes, config.voters, config.vote.weights, tests.statistics, ids, fits)
        return Field(tests, modelled, ballot)

    field = field_of(tests, modelled, [fit for fit in fits if not fit.of_decoys])
    return field, field_of(decoy_tests, shuffled, [fit for fit in fits if fit.of_decoys]) if decoy_tests else None, fits


def _choose(prepared: Prepared, field: Field, decoys: Field, config: Config, stage: Stages, tasks: RunTasks) -> Choice:
    """The evidence rule: nominate, order by trees, check on every row, and count the decoys."""
    table, drawn, measured, pool, candidates = prepared
    vote, seed, everything = config.vote, config.seed, table.features.all_but(())
    standing = field, decoys, candidates.kept, measured, pool.sample
    nomination, lucky = stage("nominate", nominate, *standing, vote.duplicate_threshold, seed)
    pairs = [*nomination.pairs, *((decoy_id(first), decoy_id(second)) for first, second in lucky.pairs)]
    bagged = stage(
        "order", bag, pool.decoys, nomination.nominees, lucky.nominees, pairs, vote.only(Bagging), seed, tasks
    )
    # Unless the table is wide, these sums serve any list, so that `refine` need not read it again.
    basis = everything if len(everything) <= config.sampling.max_columns else field.modelled
    additions = stage("check", find_additions, table, drawn, measured, pool, basis)
    evidence = stage("vote", weigh_evidence, field, nomination, bagged, additions, candidates, vote)
    return stage("vote", explain, field, nomination, evidence, candidates, measured.training_rows)
