"""Try the libraries that the models need where they will run, before the table is read."""

from collections.abc import Mapping
from functools import partial
from importlib import import_module

from fs_spark.errors import SetupError, list_problems
from fs_spark.methods.base import MethodParams
from fs_spark.selection.tasks import Cluster

_EXTRAS = ("xgboost", "catboost")


def libraries_for(voters: Mapping[str, MethodParams]) -> tuple[str, ...]:
    return tuple(sorted({"lightgbm", *(name for params in voters.values() for name in params.libraries)}))


def check_libraries(libraries: tuple[str, ...], cluster: Cluster) -> None:
    """Workers may differ, and each must load them before its first fit anyway."""
    by_core = cluster.on_each_core(partial(_import_all, libraries))
    if problems := sorted({problem for own in by_core for problem in own}):
        raise SetupError(list_problems(problems))


def _import_all(libraries: tuple[str, ...], _threads: int) -> list[str]:
    problems = []
    for name in libraries:
        try:
            import_module(name)
        except ModuleNotFoundError as error:
            extra = f'; install fs-spark there with its "{name}" extra' if name in _EXTRAS else ""
            problems.append(f"{error.name} is not installed on Spark's workers{extra}")
        except Exception as error:  # each library wraps the loader's refusal in an error of its own
            cause = " ".join(str(error).split())[:200]
            advice = "; install OpenMP: the package libgomp1, or libomp on macOS" if "omp" in cause.lower() else ""
            problems.append(f"{name} does not load on Spark's workers: {cause}{advice}")
    return problems
