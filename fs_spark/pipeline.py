"""The whole run. Each stage is a plain function between frozen values, and gets only the settings that it needs."""

from fs_spark.config.settings import Config, Counting, PoolSize, Replicates
from fs_spark.inputs.features import check_columns
from fs_spark.inputs.source import Source
from fs_spark.outputs.decision import Decision
from fs_spark.selection.ballot import count_votes
from fs_spark.selection.evidence import choose
from fs_spark.selection.fits import RunTasks, check_methods, fit_methods, sampled_methods
from fs_spark.selection.holdout import score_holdout
from fs_spark.selection.screens import admit, screen
from fs_spark.selection.significance import find_significance, first_cut
from fs_spark.spark.sample import draw_samples
from fs_spark.spark.scan import scan_rows
from fs_spark.spark.split import join_copies
from fs_spark.spark.table import Table, count_rows
from fs_spark.stages import Stages
from fs_spark.stats.measured import measure
from fs_spark.stats.plan import plan_scan
from fs_spark.stats.sample import encode


def run(source: Source, config: Config, stage: Stages, tasks: RunTasks) -> Decision:
    check_columns(source, config)
    table = stage("count", count_rows, source, config.only(Counting), config.sampling.column, config.csv.spellings)
    return decide(table, config, stage, tasks)


def decide(table: Table, config: Config, stage: Stages, tasks: RunTasks) -> Decision:
    features, census, target = table.features, table.census, table.census.target
    seed, sampling, vote, voters = config.seed, config.sampling, config.vote, config.voters
    withheld, sampled = features.ids(config.withheld), sampled_methods(voters)
    check_methods(voters, target.classes, min(len(features.names) - len(withheld), sampling.max_columns))
    stage.progress.say(census.describe(len(features.names) - len(withheld)))

    # These read the table. They know nothing of `exclude`, `keep`, the methods or the vote.
    drawn = stage("sample", draw_samples, table, sampling.only(PoolSize), seed)
    stage.progress.say(f"Sampled {len(drawn.pool):,} training rows")
    plan = stage("plan", plan_scan, drawn.probe, features, target.classes, census.periods, config.binning)
    scanned = stage("scan", scan_rows, table, drawn, plan)

    pool = stage("measure", join_copies, drawn.pool, drawn.split, withheld)
    measured = stage("measure", measure, features, target, plan, scanned.tally, pool, config.section("iv").monotonic)
    screened = stage("screen", screen, measured, withheld, config.screens)
    candidates, set_aside = admit(screened, config.keep, config.max_features)

    needs_models = sampled or vote.rule == "evidence" or scanned.holdout.rows
    coded = stage("encode", encode, pool, plan.codes_and_levels, target.classes, candidates.ids if needs_models else ())
    significance = stage("test", find_significance, measured, coded.sample, vote.rows, seed)
    modelled, cut = first_cut(candidates, significance, sampling.max_columns)
    fitting = (coded.sample, modelled, sampling.only(Replicates), seed, tasks)
    fits = [fit for own in stage.each("fit", fit_methods, sampled if modelled else [], *fitting) for fit in own]
    ballot = stage("ballot", count_votes, voters, vote.weights, measured, candidates.ids, fits)
    choice = stage("vote", choose, ballot, candidates, significance, coded.sample, modelled, vote, seed, tasks)

    holdout, scores = scanned.holdout, []
    if len(holdout.sample) and candidates.ids:
        scores = stage("validate", score_holdout, coded, holdout.sample, ballot, choice, seed, tasks)
    verdicts = cut | choice.verdicts | set_aside
    return Decision(census, holdout, measured, screened, candidates, fits, ballot, choice, verdicts, scores)
