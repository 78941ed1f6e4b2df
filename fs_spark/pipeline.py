"""The whole run. Each stage is a plain function between frozen values, and gets only the settings that it needs."""

from typing import NamedTuple

from fs_spark.config.settings import Bagging, Config, Counting, PoolSize, Replicates
from fs_spark.config.thresholds import CREDIBLE_ODDS
from fs_spark.inputs.columns import Ids
from fs_spark.inputs.features import check_columns
from fs_spark.inputs.source import Source
from fs_spark.outputs.decision import Decision
from fs_spark.selection.bagging import bag
from fs_spark.selection.ballot import count_votes
from fs_spark.selection.candidates import Candidates, ids_of
from fs_spark.selection.choice import Choice, choose_by_majority
from fs_spark.selection.evidence import basis_of_check, weigh_evidence
from fs_spark.selection.fits import Fit, check_methods, fit_methods, sampled_methods
from fs_spark.selection.holdout import Scored, lists_to_score, score_boosting, score_logits
from fs_spark.selection.nomination import Field, Nomination, nominate
from fs_spark.selection.proxies import find_proxies
from fs_spark.selection.reasons import explain
from fs_spark.selection.scorecard import choose_scorecard, find_thin, shortlist_majority, shortlist_nominees
from fs_spark.selection.screens import admit, screen
from fs_spark.selection.significance import Significance, find_significance, find_significance_of_decoys, first_cut
from fs_spark.selection.tasks import Cluster, RunTasks, run_in_batches
from fs_spark.selection.work import Job, amounts_for_budget, amounts_for_table
from fs_spark.spark.pool import Pool, find_additions, make_pool, make_woe_table
from fs_spark.spark.sample import Drawn, draw_samples, plan_pool
from fs_spark.spark.scan import complete_sketch, scan_rows
from fs_spark.spark.split import join_copies
from fs_spark.spark.table import Table, count_rows
from fs_spark.stages import Stages
from fs_spark.stats.codebook import Codebook
from fs_spark.stats.grid import Grid, place_edges, with_cuts
from fs_spark.stats.measured import Measured, measure
from fs_spark.stats.optimal import BinRules
from fs_spark.stats.plan import plan_scan
from fs_spark.stats.rebinning import check_rules, cut_searches, rebin
from fs_spark.stats.rows import Rows
from fs_spark.stats.sample import decoy_id
from fs_spark.stats.tally import Tally


class Binned(NamedTuple):
    measured: Measured  # in the bins that the filters judge and the result stores
    rules: dict[int, BinRules]
    grid: Grid
    pool: Rows  # packed by the grid


class Prepared(NamedTuple):
    """What the reads and the screens leave for the models."""

    table: Table
    drawn: Drawn
    measured: Measured  # in plain bins, so that no rule of `binning` moves a test or a fit
    binned: Binned | None
    pool: Pool
    holdout: Rows
    joined_without: Ids  # rows that differ only in these are one unit
    candidates: Candidates


class Voted(NamedTuple):
    field: Field
    decoys: Field | None  # the majority rule has none
    fits: list[Fit]


def run(source: Source, config: Config, stage: Stages, tasks: Cluster) -> Decision:
    check_columns(source, config)
    table = stage("count", count_rows, source, config.only(Counting), config.sampling.column, config.csv.spellings)
    return decide(table, config, stage, tasks)


def decide(table: Table, config: Config, stage: Stages, tasks: Cluster) -> Decision:
    features, target, seed, sampling = table.features, table.census.target, config.seed, config.sampling
    withheld, rules = features.ids(config.withheld), config.bin_rules(features, target)
    check_methods(config.voters, target.classes, min(len(features.names) - len(withheld), sampling.max_columns))
    stage.progress.say(table.census.describe(len(features.names) - len(withheld)))

    # These read the table, and know nothing of `exclude` and `keep`.
    drawn = stage("sample", draw_samples, table, sampling.only(PoolSize), seed)
    planning = drawn.probe, features, target.classes, table.census.periods, config.scanning, bool(drawn.sketch)
    plan = stage("plan", plan_scan, *planning)
    check_rules(rules, features, plan)
    codebook = draw = None
    if config.needs_models or table.census.rule.by != "nothing":
        codebook = stage("plan", Codebook.of, drawn.sample, plan)
        draw = stage("plan", plan_pool, drawn, codebook.row_bytes, sampling.only(PoolSize), *sampling.parts)
    if drawn.sketch and not draw:
        scanned = stage("scan", complete_sketch, table, drawn, drawn.sketch, plan)
    else:
        scanned = stage("scan", scan_rows, table, drawn, plan, codebook, draw)

    sample = stage("measure", join_copies, drawn.sample, drawn.split, withheld)
    measured = stage("measure", measure, features, target, plan, scanned.tally, sample, config.section("iv").monotonic)
    binned = _bin(table, drawn, measured, rules, config, stage, tasks) if rules else None
    screened = stage("screen", screen, measured, withheld, config.screens)
    candidates, set_aside = admit(screened, config.keep, config.max_features)

    stored, pooled_rows = binned.measured if binned else measured, len(scanned.pool) or len(sample)
    fits: list[Fit] = []
    if codebook is None or not candidates.ids:
        ballot = count_votes(config.voters, config.vote.weights, stored.statistics, candidates.ids, [])
        choice, scores = choose_by_majority(ballot, candidates), list[Scored]()
    else:
        stage.progress.say(f"The models draw on {pooled_rows:,} of {measured.training_rows:,} training rows")
        joined_without = withheld if sample is not drawn.sample else ()
        pool = stage("encode", make_pool, scanned.pool, codebook, measured, drawn.split, joined_without, seed)
        prepared = Prepared(table, drawn, measured, binned, pool, scanned.holdout.sample, joined_without, candidates)
        tests = stage("test", find_significance, measured, pool.sample, candidates.ids, seed)
        config = _with_work(prepared, tests, config, stage, tasks)
        voted = _vote(prepared, tests, config, stage, tasks)
        ballot, fits = voted.field.ballot, voted.fits
        if binned and config.model == "scorecard":
            choice, scores = _for_scorecard(prepared, binned, voted, config, stage)
        else:
            choice, scores = _for_boosting(prepared, voted, config, stage, tasks)
    protected = features.ids(config.protected)
    proxies = (
        stage("proxies", find_proxies, measured, protected, ids_of(choice.selected), seed, tasks) if protected else []
    )
    found = screened, candidates, fits, ballot, choice, choice.verdicts | set_aside, scores, proxies
    return Decision(config, drawn.census, scanned.holdout, stored, pooled_rows, *found)


def _bin(
    table: Table,
    drawn: Drawn,
    measured: Measured,
    rules: dict[int, BinRules],
    config: Config,
    stage: Stages,
    tasks: RunTasks,
) -> Binned:
    """Count every row in fine bins, in a read of its own: so a changed rule leaves the pool and the fits alone."""
    edges = stage("bin", place_edges, drawn.probe, table.features, measured.plan, tuple(rules))
    grid, draw = stage("bin", Grid.of, measured.plan, with_cuts(edges, table.features, rules)), None
    if config.model == "scorecard":
        draw = stage("bin", plan_pool, drawn, grid.row_bytes, config.sampling.only(PoolSize), 0, 0)
    counted = stage("recount", scan_rows, table, drawn, grid.plan, grid if draw else None, draw)
    return Binned(stage("bin", _optimise, measured, grid, counted.tally, rules, tasks), rules, grid, counted.pool)


def _optimise(measured: Measured, grid: Grid, tally: Tally, rules: dict[int, BinRules], tasks: RunTasks) -> Measured:
    cuts = run_in_batches(cut_searches(measured, grid.plan, tally, rules), tasks)
    return rebin(measured, grid.plan, tally, rules, cuts)


def _with_work(prepared: Prepared, tests: Significance, config: Config, stage: Stages, cluster: Cluster) -> Config:
    if config.time_budget is None:
        return config.with_amounts(amounts_for_table(config, prepared.drawn.census.rows))
    pool, width = prepared.pool.sample, min(len(tests.tested), config.sampling.max_columns)
    likely = int((tests.p_values[tests.tested] <= tests.bar(CREDIBLE_ODDS)).sum())
    likely, scored = max(1, min(likely, width)), bool(len(prepared.holdout))
    cores = cluster.count_cores()  # only now, as a cluster that scales itself has grown during the reads
    job = Job(len(pool), width, likely, pool.classes, scored, cores, cluster.wave_bytes)
    config = config.with_amounts(amounts_for_budget(config, job, config.time_budget))
    stage.progress.say(job.describe(config))
    return config


def _vote(prepared: Prepared, tests: Significance, config: Config, stage: Stages, tasks: RunTasks) -> Voted:
    """Let the methods vote. For the evidence rule, the decoys go the same way."""
    measured, pool, ids = prepared.measured, prepared.pool, prepared.candidates.ids
    most, seed = config.sampling.max_columns, config.seed
    modelled, decoy_tests = first_cut(tests, most, prepared.candidates.kept), None
    if config.vote.rule == "evidence":
        decoy_tests = stage("test", find_significance_of_decoys, measured, pool.encoder.codebook, pool.decoys, ids)
    shuffled: Ids = first_cut(decoy_tests, most) if decoy_tests else ()

    fitting = (pool.decoys, modelled, shuffled, len(ids), config.sampling.only(Replicates), seed, tasks)
    by_method = stage.each("fit", fit_methods, sampled_methods(config.voters), *fitting)
    fits = [fit for own in by_method for fit in own]

    def field_of(tests: Significance, modelled: Ids, of_decoys: bool) -> Field:
        judged = prepared.binned.measured.statistics if prepared.binned and not of_decoys else tests.statistics
        own = [fit for fit in fits if fit.of_decoys == of_decoys]
        return Field(
            tests, modelled, stage("ballot", count_votes, config.voters, config.vote.weights, judged, ids, own)
        )

    return Voted(field_of(tests, modelled, False), field_of(decoy_tests, shuffled, True) if decoy_tests else None, fits)


def _nominate(
    prepared: Prepared, field: Field, decoys: Field, config: Config, stage: Stages
) -> tuple[Nomination, Nomination]:
    standing = field, decoys, prepared.candidates.kept, prepared.measured, prepared.pool.sample
    return stage("nominate", nominate, *standing, config.vote.duplicate_threshold, config.seed)


def _for_boosting(
    prepared: Prepared, voted: Voted, config: Config, stage: Stages, tasks: RunTasks
) -> tuple[Choice, list[Scored]]:
    (table, drawn, measured, _, pool, holdout, _, candidates), field = prepared, voted.field
    vote, seed = config.vote, config.seed
    if voted.decoys is None:
        choice = stage("vote", choose_by_majority, field.ballot, candidates)
    else:
        nomination, lucky = _nominate(prepared, field, voted.decoys, config, stage)
        pairs = [*nomination.pairs, *((decoy_id(first), decoy_id(second)) for first, second in lucky.pairs)]
        ordering = pool.decoys, nomination.nominees, lucky.nominees, pairs, vote.only(Bagging), seed, tasks
        bagged = stage("order", bag, *ordering)
        basis = basis_of_check(field, nomination, config.sampling.max_columns)
        additions = stage("check", find_additions, table, drawn, measured, pool, basis)
        evidence = stage("vote", weigh_evidence, field, nomination, bagged, additions, candidates, vote)
        choice = stage("vote", explain, field, nomination, evidence, candidates, measured.training_rows)
    if not len(holdout):
        return choice, []
    lists = lists_to_score(candidates, candidates.ids, field.ballot, choice)
    return choice, stage("validate", score_boosting, pool.sample, pool.encoder, holdout, lists, vote.rows, seed, tasks)


def _for_scorecard(
    prepared: Prepared, binned: Binned, voted: Voted, config: Config, stage: Stages
) -> tuple[Choice, list[Scored]]:
    field, candidates, holdout = voted.field, prepared.candidates, prepared.holdout
    if voted.decoys is None:
        shortlist = shortlist_majority(choose_by_majority(field.ballot, candidates), field, candidates)
    else:
        nomination, lucky = _nominate(prepared, field, voted.decoys, config, stage)
        shortlist = shortlist_nominees(field, nomination, voted.decoys, lucky, candidates)
    rows = stage("logit", make_woe_table, binned.pool, binned.measured, prepared.drawn.split, prepared.joined_without)
    thin = find_thin(binned.measured, binned.rules)
    choice = stage(
        "logit", choose_scorecard, rows, binned.measured, shortlist, thin, candidates, config.vote, config.seed
    )
    if not len(holdout) or not choice.scorecard:
        return choice, []
    lists = lists_to_score(candidates, field.modelled, field.ballot, choice)
    return choice, stage(
        "validate", score_logits, rows, binned.grid, prepared.pool.encoder, holdout, lists, choice.scorecard
    )
