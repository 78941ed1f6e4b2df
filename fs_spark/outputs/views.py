"""The views that SQL readers use. Each goes through `runs`, so an unfinished run is in none of them."""

from collections.abc import Callable

from fs_spark.inputs.locations import NO_NAME
from fs_spark.methods import METHODS
from fs_spark.outputs.schemas import SCHEMAS

# Format 1 stored no name, so its runs get the one that they would have now.
LINE_NAME = f"coalesce(name, concat_ws(' where ', coalesce(input, '{NO_NAME}'), get_json_object(config, '$.filter')))"


def view_queries(table: Callable[[str], str]) -> dict[str, str]:
    """Return each view's query, given how a table is named in SQL."""
    columns = (f"{LINE_NAME} AS name" if column == "name" else column for column in SCHEMAS["runs"].columns)
    runs = f"(SELECT {', '.join(columns)} FROM {table('runs')})"
    newest = "row_number() OVER (PARTITION BY name, target ORDER BY finished_at DESC, run_id DESC)"
    latest = f"(SELECT {', '.join(SCHEMAS['runs'].columns)} FROM (SELECT *, {newest} AS age FROM {runs}) WHERE age = 1)"
    queries = {"latest_runs": f"SELECT * FROM {latest}"}
    for name in SCHEMAS:
        if name != "runs":
            joined = f"{table(name)} t JOIN {latest} r ON t.run_id = r.run_id"
            queries[f"latest_{name}"] = f"SELECT t.*, r.input, r.target, r.finished_at, r.name FROM {joined}"

    by_method = ", ".join(f"max(IF(v.method = '{method}', v.frequency, NULL)) AS {method}" for method in METHODS)
    keys = "s.run_id, r.input, r.target, s.feature, s.selected, s.rank"
    queries["vote_matrix"] = (
        f"SELECT {keys}, {by_method}, r.name FROM {table('selection')} s JOIN {latest} r ON s.run_id = r.run_id "
        f"JOIN {table('votes')} v ON v.run_id = s.run_id AND v.feature = s.feature GROUP BY {keys}, r.name"
    )
    queries["feature_history"] = (
        f"SELECT {keys}, r.finished_at, s.relevant, s.votes, s.status, t.iv, s.reason, r.name "
        f"FROM {table('selection')} s JOIN {runs} r ON s.run_id = r.run_id "
        f"LEFT JOIN {table('statistics')} t ON t.run_id = s.run_id AND t.feature = s.feature"
    )
    return queries


VIEWS = tuple(view_queries(str))
