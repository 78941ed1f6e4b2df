"""arfs' GrootCV at its defaults. Arguments: a CSV of numbers with the target in `y`, and LightGBM's objective."""

import json
import sys

import pandas as pd
from arfs.feature_selection import GrootCV

frame = pd.read_csv(sys.argv[1])
selector = GrootCV(objective=sys.argv[2], n_jobs=1).fit(frame.drop(columns="y"), frame["y"])
print("\n" + json.dumps([str(name) for name in selector.get_feature_names_out()]))
