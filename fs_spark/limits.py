"""The largest inputs that a run accepts."""

MAX_COLUMNS = 20_000
MAX_CLASSES = 100
MAX_LEVELS = 1_000  # of one category; rarer levels share a bin
MAX_LEVEL_CHARACTERS = 200  # a longer level is shortened, and stays distinct
FEW_VALUES = 20  # a feature with no more than this keeps a bin per value
MAX_CELL_CHARACTERS = 1_000_000  # in a CSV file
