"""A generated credit portfolio whose true drivers are known."""

import numpy as np
import pandas as pd

TARGET = "defaulted"
DRIVERS = {
    "utilisation": "risk rises with it",
    "bureau_score": "risk falls with it",
    "late_payments": "each one adds risk",
    "age": "the young and the old are riskier",
    "employment": "a category",
    "income": "only its absence matters",
    "past_bankruptcy": "a rare flag",
    "loan_amount": "only together with the term",
    "term_months": "only together with the amount",
}
TRAPS = {
    "loan_id": "an identifier",
    "recovered_amount": "a leak: filled only after a default",
    "bureau_score_rescaled": "a near-duplicate, so either it or bureau_score may stay",
}


def portfolio(rows: int = 12_000, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    score, age = random.normal(660, 60, rows).round(), random.integers(19, 76, rows)
    loans = pd.DataFrame(
        {
            "loan_id": 100_000 + np.arange(rows),
            "utilisation": random.beta(2, 3, rows).round(3),
            "bureau_score": score,
            "bureau_score_rescaled": (score / 8.5 + random.normal(0, 0.6, rows)).round(1),
            "late_payments": random.poisson(0.5, rows),
            "age": age,
            "employment": random.choice(
                ["employed", "self-employed", "retired", "unemployed"], rows, p=[0.6, 0.2, 0.12, 0.08]
            ),
            "income": np.where(random.random(rows) < 0.15, np.nan, random.lognormal(10.6, 0.5, rows).round(-2)),
            "past_bankruptcy": random.random(rows) < 0.025,
            "loan_amount": random.lognormal(9.2, 0.6, rows).round(-1),
            "term_months": random.choice([12, 24, 48, 60], rows),
            "region": random.choice(["north", "east", "south", "west"], rows),
            "channel": random.choice(["branch", "web", "broker"], rows),
            "branch": [f"B{number:03}" for number in random.integers(0, 120, rows)],
            "dependants": random.poisson(1.1, rows),
            "has_landline": random.random(rows) < 0.3,
            "months_at_address": random.exponential(60, rows).round(),
            **{f"survey_{number}": random.normal(size=rows).round(2) for number in range(1, 7)},
        }
    )
    mismatch = (loans.loan_amount > np.exp(9.2)) != (loans.term_months > 24)
    risk = -4.7 + 3 * loans.utilisation - (score - 660) / 90 + 0.55 * loans.late_payments + ((age - 47) / 25) ** 2
    risk += loans.employment.map({"employed": -0.3, "self-employed": 0.3, "retired": -0.3, "unemployed": 1.1})
    risk += 1.0 * loans.income.isna() + 2.0 * loans.past_bankruptcy + 1.2 * mismatch
    defaulted = random.random(rows) < 1 / (1 + np.exp(-risk))
    recovered = (loans.loan_amount * random.beta(2, 3, rows)).round(2)
    return loans.assign(recovered_amount=recovered.where(defaulted), **{TARGET: defaulted.astype(int)})
