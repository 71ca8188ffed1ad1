"""How good an estimator can be: information, bounds, efficiency, sufficiency, Rao-Blackwell and risk."""
