"""Run a peer in an environment of its own: each needs libraries older than ours."""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.tables import WORK

PINS = {
    "borutashap": [
        "BorutaShap==1.0.17",
        "boruta==0.4.3",
        "mlxtend==0.23.1",
        "numpy<2",
        "pandas<2.2",
        "scikit-learn==1.3.2",
        "scipy==1.11.4",
        "shap==0.44.1",
        "xgboost-cpu==2.1.4",
    ],
    "arfs": ["arfs==3.0.0", "setuptools<80", "pandas<3"],
}


def python_for(name):
    folder = WORK / f"env_{name}"
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PINS[name]], check=True)
        ready.touch()
    return python


def run_peer(environment, script, *arguments):
    """Run a script from `peers/`, and return the JSON on the last line that it prints."""
    command = [python_for(environment), Path(__file__).parent / "peers" / script, *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if finished.returncode:
        raise RuntimeError(f"{script} failed:\n{finished.stderr[-3000:]}")
    return json.loads(finished.stdout.splitlines()[-1])
