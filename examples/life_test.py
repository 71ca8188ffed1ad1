"""How many units must be tested, and for how long, to know the B10 life to within 10%?

Usage: python examples/life_test.py [REPLICATES]
"""

import sys

import thetahat as th

reps = int(sys.argv[1]) if sys.argv[1:] else 4000
guess, b10 = {"shape": 2.0, "scale": 1000.0}, "quantile(0.1)"
life = th.Weibull(**guess)

print(f"The B10 life is guessed to be {life.quantile(0.1):.0f} hours.\n")
print("hours  share failed  units  simulated 95% half-width")
for hours in 300, 500, 1000, 2000:
    units = th.sample_size("weibull", at=guess, of=b10, within=0.1, censor=hours)
    study = th.risk("weibull", "ml", at=guess, of=b10, n=units, censor=hours, reps=reps)
    width = 1.96 * study.mse["ml"] ** 0.5 / study.truth
    print(f"{hours:5}  {life.cdf(hours):12.0%}  {units:5}  {width:24.1%}")
