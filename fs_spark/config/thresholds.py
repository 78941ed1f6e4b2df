"""Every fixed threshold that decides a verdict, with its reason. Each run stores them, in `runs.thresholds`.

A model's own hyperparameters stand beside the model.
"""

# Limits of the input
MAX_COLUMNS = 20_000  # Spark compiles code for each column
MAX_CLASSES = 100  # the sums and the models grow with each
MAX_LEVELS = 1_000  # of one category get a bin and a WoE; the rarer ones share them
MAX_LEVEL_CHARACTERS = 200  # a longer level is shortened and stays distinct, which bounds the sample
MAX_CELL_CHARACTERS = 1_000_000  # in a CSV file; more is a quote that was never closed
MAX_PARTS = 200  # values of `sampling.column`, each of which costs a fit of every method

# Types and the target
FEW_VALUES = 20  # up to this many, a value has rows enough for a bin of its own, and digits may well be codes
AMOUNTS_DISTINCT = 0.8  # share of distinct cells that makes digits amounts; below IDENTIFIER_DISTINCT on purpose
STRAY_ZEROS = 0.01  # share of numbers with a leading zero that could be slips as well as codes
FEW_CLASSES = 10  # whole numbers with more values are an amount
COUNT_VALUES = 5  # with fewer, a count's tail cannot be told from a rare class
COUNT_TAIL_VALUES = 4  # from the commonest on; fewer can fall by chance
COUNT_TAIL_SHARE = 0.02  # a class this small at the end of a falling row of them is a count's tail
FEW_EVENTS = 30  # with fewer rows, a class's rate in a bin is mostly luck
TOP_STRATUM_SHARE = 0.05  # a regression target's top quartile, which ties can shrink, must keep this to be the event

# The split and the samples
SMALL_TABLE_ROWS = 250_000  # up to both of these the driver holds the table, and bins are cut on every training row
SMALL_TABLE_CELLS = 20_000_000  # 160 MB of numbers; a larger table's probe has no more either
PROBE_ROWS = 60_000  # each edge is then within about 0.2% of its quantile
EDGE_SHIFT = 0.005  # of the rows may cross an edge as it moves to a bucket's bound: about twice the probe's error
EDGE_SHIFT_OF_BIN = 0.1  # and no more than this share of a bin
MOST_SKETCHED_NUMBERS = 400  # beyond them, the products of all pairs can cost more than a second read
MOST_SKETCHED_CLASSES = 10  # each task counts every bucket of every number for each
FEWEST_PROBE_ROWS = 2_000  # amounts must have a chance to repeat, or they would pass for identifiers
SCREENING_ROWS = 50_000  # with their own values, for the screens and for cutting the codes
PROBE_CLUSTERS = 500  # with fewer groups in it, a probe of whole groups would be too lumpy to cut bins on
COMMON_COPIES = 10  # so many equal rows are separate observations, if chance explains them or they are common too
COMMON_SHARE = 0.005  # such a share of the table on one side would unbalance the split
FEWEST_HELD_GROUPS = 100  # a score on fewer says little, whatever their rows
STRADDLERS_TESTED = 1 / 3  # of the units on both sides of a fold's start; the others train
REPLICATE_CELLS = 3_000_000  # linear methods hold several float copies of a replicate
COUNTED_EQUALS = 0.25  # if chance would give each row so many equals and none has any, the rows are groups of rows

# Special codes
CODE_ROWS = 5  # a code repeats, and a rarer value is an outlier
CODE_SHARE = 0.005  # of the rows, for a value that only its place gives away
CODES_AT_ONE_END = 5  # more would be a second range of real values
CODE_GAP = 2.5  # times the step between the real values beside it, so one skipped value is no gap
CODE_SPIKE = 10.0  # times the rows of the values around it, which rounding alone seldom gives
CODE_NEIGHBOURS = 5  # values on each side, enough for a usual step and count
CODE_AMOUNTS = 10  # distinct values make a range that another can lie far outside
CODE_HEAP = 2.0  # times the rows of the lowest amounts, which a thin tail of them would not have
SMALLEST_NINES = 95  # 9 is an ordinary count
LARGEST_PERCENTAGE = 99  # up to this, a common run of nines among other values is a price or a share

# Categories of many levels, and a skewed target
MANY_LEVELS = 32  # bins; trees can isolate up to so many, and beyond it the models get each level's effect
LEVEL_BLOCKS = 12  # a row learns its level's effect from earlier blocks, and the sums grow with each
LEVEL_KEYS = 2**19  # hashes for the levels without a bin: of 100,000 levels, five in six get one to themselves
LEVEL_CELLS = 2**24  # of all such categories and blocks together; with more than two, each gets fewer hashes
MOST_JUDGED_LEVELS = 200_000  # text with more is an identifier; twice the stated limit, as a sample only estimates it
RELIABLE_LEVEL = 0.5  # the share of its WoE that must be signal, or a logit on it would lose on new rows
RELIABLE_BESIDE_BEST = 2 / 3  # of the most reliable level's share, where all levels are small
TARGET_TAIL = 0.005  # share of a regression target that is clipped at each end, so that no few rows decide
OUTLIER_SPREADS = 100  # times the range of the middle 80%; few honest amounts lie further out

# Bins, pairs and drift
RARE_LEVEL_ROWS = 10  # among many levels, one with fewer has no rate of its own
PAIR_PARTNERS = 25  # per feature, so that the sums grow with the features and not with their square
PAIR_MARGIN = 0.15  # the probe may understate an association by this much
MOST_PERIODS = 48  # the sums grow with each, and shorter ones would hold few rows
EVEN_PERIODS = 12  # of equal size, where neither the calendar nor the values give so few
FEWEST_CALENDAR_PERIODS = 6  # with fewer, no period comes near a fifth of the rows
PSI_LIMIT = 0.25  # credit scoring's usual mark of a major shift
DRIFT_ALPHA = 0.01  # for all of a feature's periods together

# Identifiers and leaks
SCREEN_ROWS = 30  # on fewer, any column can look like either
IDENTIFIER_DISTINCT = 0.9  # share of distinct texts; some rows may repeat
IDENTIFIER_ROWS_PER_VALUE = 50  # a column named like one with more is a code, such as a product's
IDENTIFIER_ROWS_PER_LEVEL = 20  # text that repeats so often in the table is a category, such as a merchant
IDENTIFIER_TIES = 12  # a measurement that should have had so many ties, and has none, is no measurement
IDENTIFIER_SPAN = 2  # times the rows: numbering them leaves few gaps
IDENTIFIER_SIZE = 1e7  # from here on, numbers of one length are account numbers
LEAK_ERROR = 0.02  # share of misplaced rows; the best honest features of well-known tables misplace 4% or more
LEAK_RULE_BINS = 64  # a cut then misplaces under LEAK_ERROR by itself
LEAK_CONFIDENCE = 0.9  # that the error is within its limit: a small table can be separable by honest means
RELABELLED_ERROR = 0.03  # a value per class is the target under another name, even with some slips
LEAK_GLANCE_ACCURACY = 0.6  # of the coarse bins; below it no finer rule comes near a leak
LEAK_RANK_CORRELATION = 0.99  # with a regression target, which leaves no room for chance
LEAK_EQUAL_SHARE = 0.95  # of the rows in which a column is the target itself
LEAK_FILLED_SHARE = 0.1  # of one class; a rarer field may be honest
LEAK_NON_ZERO_SHARE = 0.3  # the same for an amount, since rare flags are zero too
FLAG_VALUES = 3  # a number with no more is a flag, and no amount
LEAK_FILLED_ROWS = 10  # expected in the other classes, had they been filled alike
LEAK_STRAY_FILL = 0.005  # the other classes' rate beside that one's: corrections and slips
PAIR_IDENTITY_CORRELATION = 0.999  # with a regression target; two honest drivers can pass 0.99
PAIR_GLANCE_ROWS = 128  # a leak sorts even so few nearly by their target
PAIR_CLOSE_ROWS = 10_000  # enough to be sure of an error of LEAK_ERROR
PAIR_GLANCE_DISORDER = 0.4  # beside the 1 of a useless pair; a leak is far below it
PAIRS_TRIED = 4_000  # of the strongest features with any other, and as many alike ones: all pairs of 64 features
PAIRS_CLOSELY_TRIED = 300  # a leak is among the most orderly

# Warnings
CLEAR_ALPHA = 0.01  # over all features: what is left beyond this is plainly real
DOUBTFUL_IV = 1.5  # the best application data stays near 1
DOUBTFUL_PAIR_ERROR = 0.1  # a pair this good is no proof of a leak, but is rare without one
DOUBTFUL_AUC = 0.98  # in a table that is known to hold leaks
PREDICTIVE_IV = 0.02  # credit scoring's usual floor
NUMERAL_LEVELS = 50  # fewer codes of digits are no likely amount
NUMERAL_SHARE = 0.9  # of those levels, which leaves room for words such as "unknown"

# The methods
RARE_EVENT_SHARE = 0.05  # below it even a strong driver has a small correlation, so the thresholds shrink
MAJORITY = 0.5  # of a method's replicates, and of the methods' weight; a tie is no vote
LASSO_FALSE_PICKS = 0.2  # expected from pure noise under the automatic penalty
SFS_FALSE_PICKS = 0.2  # the same for the price of a column
SFS_PATIENCE = 3  # steps past the best size, since one column may help only beside the next
FEWEST_SHADOWS = 16  # with fewer, the luckiest noise column beats them all too often
SHADOWS_KEPT = 64  # as features drop out, the luckiest noise must not meet ever weaker opponents
FLAGGED_ROWS = 5  # missing or coded rows, before a linear model gets a column for them
TREE_BINS = 30  # few bins blunt the edge that gain gives to columns with many values
MOST_RESPONSES = 4  # of many classes, the commonest encode a category and test pairs, which bounds the work
ENCODING_PRIOR_ROWS = 10.0  # shrinks a rare level's mean target towards the table's
TWIN_ROWS = 20_000  # enough to tell a likeness to three digits
TWIN_FLOOR = 0.5  # a category that shares less with another feature is far from a twin, and is not measured further
TWIN_EXACT = 0.999  # shared entropy that only a renaming of the levels gives, however few their rows
TWIN_ROWS_PER_LEVEL = 5  # with fewer, a category seems to determine anything

# The evidence rule
INTERACTION_ALPHA = 0.05  # a pair has had its own search allowed for already
PAIR_PENALTY = 4  # on a pair's p-value: far more features predict alone than only together
PAIR_TEST_CELLS = 30_000_000  # the test of all pairs holds each as a float
PAIR_TEST_PRODUCTS = 400_000_000_000  # and multiplies each row's features with each other, in a few seconds
SIGNAL_ALPHA = 0.005  # for each of the three tests that can show a table to have any signal
WEAK_EFFECT_SHAPE = 0.3  # a weak effect's p-value is taken to follow Beta(0.3, 1): below 0.05 two times in five
MANY_WEAK_EFFECTS_PRIOR = 0.1  # most tables have hardly any
FEW_WEAK_EFFECTS_SHARE = 0.02  # what "hardly any" means, or two features if that is less
CREDIBLE_ODDS = 1.0  # of luck against a real effect, up to which a feature is nominated
CONFIRMED_BY_LUCK = 0.05  # the level at which the methods confirm a feature, whatever its own p-value
RELEVANT_ODDS = 0.05  # the same, for a feature that is called relevant by its p-value alone
FULL_TOLERANCE_ROWS = 20_000  # beyond them, a tail of small effects is surely real, and the tolerance shrinks
LEAST_TOLERANCE = 0.1  # of the setting; a list that gave up less would grow for no gain that a score shows
CLEAR_GAIN_ALLOWANCE = 0.25  # of the tolerance, for gains that every row shows: a rare flag's is small, but sure
CHECKED_PAIRS = 1_000_000  # each task sums them, so beyond 2,000 features fewer than 500 can come back
FEWEST_BAG_ROWS = 30_000  # for each of those models, if the pool has them
BAG_CELLS = 5_000_000  # and no more than these: many nominees are weak ones, which the check on every row weighs
EXPLAINED_ROWS = 1_000  # left out by a model, for its SHAP values, which cost more than the fit
HOLDOUT_MODEL_ROWS = 50_000  # each of about ten lists costs a fit on them
HOLDOUT_MODEL_CELLS = 30_000_000  # the fit on all features holds each as a float, twice

# Amounts of work
TABLE_ROWS_PER_REPLICATE = 10_000_000  # reading so many rows costs several times what a replicate does
MOST_SCALED_REPLICATES = 65  # six methods then fill 400 cores
WAVE_BYTES = 320 * 2**20  # of samples on their way at once, which the driver holds; those 65 replicates fit
FEWEST_BUDGETED_ROWS = 2_000  # on fewer, a fit costs little less and sees next to nothing
BUDGETED_REPLICATE_CELLS = 20_000_000  # no time budget buys more, so that a worker stays under a gigabyte
BUDGETED_BAG_CELLS = 30_000_000  # the same for the trees that order, which hold fewer copies

# Optimal bins, the scorecard and protected columns
FINE_BINS = 2_000  # every row is counted in them; a weak feature's IV can turn on a few rows beside a cut
FINE_BINS_IN_ALL = 2_000_000  # each task sums them all, so beyond 1,000 numbers each gets fewer
TRIED_CUTS = 200  # the search grows with their cube
NEIGHBOUR_ALPHA = 0.05  # two bins side by side differ at this level
TURN_CHI_SQUARE = 12.0  # a peak or a valley must gain this on a monotone trend; the luckiest cut does in 1% of cases
ROUNDING_LOSS = 0.007  # the share of the IV that rounder cuts may cost
TERM_ALPHA = 0.05  # a validator's usual level for a coefficient
MOST_VIF = 5.0  # credit scoring's usual limit
TERM_TOLERANCE = 0.1  # of `vote.tolerance`, which a term must add: on a long table, anything is significant
PLAIN_DESIGN_EFFECT = 1.1  # a few repeated rows leave the usual standard errors right to within 5%
PROXY_ROWS = 20_000  # enough for an AUC to two digits
PROXY_CELLS = 5_000_000  # a long list gets fewer rows, since each feature costs a model
PROXY_AUC = 0.8  # from here on, or from PROXY_R2, a protected column is as good as known
PROXY_R2 = 0.3  # about what such an AUC explains


def all_thresholds() -> dict[str, float]:
    return {name: value for name, value in globals().items() if name.isupper()}
