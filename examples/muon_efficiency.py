"""How much the method of moments loses in estimating the asymmetry of muon decay.

Usage: python examples/muon_efficiency.py [REPLICATES]
"""

import sys

import thetahat as th

reps = int(sys.argv[1]) if sys.argv[1:] else 10_000
muon = th.Density("(1 + alpha*x)/2", support=(-1, 1), bounds={"alpha": (-1, 1)})
at = {"alpha": [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]}

information = th.fisher_information(muon, at=at)[:, 0, 0]
asymptotic = th.efficiency(muon, "moments", at=at)
simulated = th.efficiency(muon, "moments", at=at, n=100, reps=reps)

print("alpha  information  efficiency   at n = 100")
for row in zip(at["alpha"], information, asymptotic, simulated, simulated.error, strict=True):
    print("{:5.2f}  {:11.4f}  {:10.3f}  {:.3f} ± {:.3f}".format(*row))
print("\nAt n = 100 the bound alpha <= 1 narrows the likelihood's estimates, but not those of the moments.")
