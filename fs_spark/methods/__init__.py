"""The registry of methods. The config, the vote, the tables and the report take their lists from here.

Methods import their models' libraries when they run, so that reading a config stays quick.
"""

from fs_spark.methods import beta, boruta, boruta_shap, correlation, iv, lasso, mrmr, rfe, sfs
from fs_spark.methods.base import Voter

METHODS: dict[str, Voter] = {
    method.name: method
    for method in (
        correlation.CORRELATION,
        iv.IV,
        beta.BETA,
        lasso.LASSO,
        rfe.RFE,
        sfs.SFS,
        boruta.BORUTA,
        boruta_shap.BORUTA_SHAP,
        mrmr.MRMR,
    )
}
