"""Long tables whose truth is known. Each gives its features, and the terms that add up to the log-odds."""

import numpy as np
import pandas as pd
from scipy import special


def u_shape(values):
    return (values**2 - 1) / np.sqrt(2)


def weak_drivers(rows, random):
    """5 strong and 100 weak drivers, half of those U-shaped, among 90 noise columns."""
    names = [f"{kind}_{n}" for kind, count in (("strong", 5), ("weak", 100), ("noise", 90)) for n in range(count)]
    frame = pd.DataFrame(random.standard_normal((rows, len(names))), columns=names)
    terms = {(f"strong_{n}",): 0.5 * frame[f"strong_{n}"] for n in range(5)}
    for n, size in enumerate(np.linspace(0.03, 0.09, 100)):
        terms[f"weak_{n}",] = size * (u_shape(frame[f"weak_{n}"]) if n % 2 else frame[f"weak_{n}"])
    return frame, terms


def many_levels(rows, random, sizes=(5_000, 20_000)):
    """A real and a noise category of each size, four numbers that matter and six that do not."""
    frame = pd.DataFrame(random.standard_normal((rows, 10)), columns=[*"abcd", *(f"noise_{n}" for n in range(6))])
    terms = {(name,): 0.4 * frame[name] for name in "abcd"}
    for size in sizes:
        names, (real, noise) = np.array([f"L{n}" for n in range(size)], object), random.integers(size, size=(2, rows))
        frame[f"real_{size}"], frame[f"noise_{size}"] = names[real], names[noise]
        terms[f"real_{size}",] = np.random.default_rng(size).normal(0, 0.7, size)[real]
    return frame, terms


def tangled(rows, random):
    """60 columns in correlated blocks of five: 30 with ever weaker effects, and six pairs that act only together."""
    values = 0.8 * random.standard_normal((rows, 60)) + 0.6 * random.standard_normal((rows, 12)).repeat(5, axis=1)
    frame = pd.DataFrame(values).add_prefix("x")
    terms = {}
    for n, size in enumerate(np.geomspace(0.5, 0.03, 30)):
        name, shape = f"x{2 * n}", (np.positive, np.negative, u_shape)[n % 3]
        terms[name,] = size * shape(frame[name])
    for n, size in enumerate(np.geomspace(0.4, 0.08, 6)):
        pair = f"x{1 + 10 * n}", f"x{7 + 10 * n}"
        terms[pair] = size * frame[pair[0]] * frame[pair[1]]
    return frame, terms


def with_target(frame, terms, random):
    return frame.assign(y=(random.random(len(frame)) < special.expit(sum(terms.values()) - 1.8)).astype(int))
