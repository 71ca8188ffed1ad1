"""The built-in families, one to a file."""

from ..model import Model
from .bernoulli import Bernoulli
from .beta import Beta
from .beta_binomial import BetaBinomial
from .binomial import Binomial
from .birnbaum_saunders import BirnbaumSaunders
from .cauchy import Cauchy
from .exponential import Exponential
from .gamma import Gamma
from .geometric import Geometric
from .gev import GEV
from .gpd import GPD
from .gumbel import Gumbel
from .gumbel_min import GumbelMin
from .half_normal import HalfNormal
from .inverse_gamma import InverseGamma
from .log_logistic import LogLogistic
from .log_normal import LogNormal
from .logistic import Logistic
from .negative_binomial import NegativeBinomial
from .normal import Normal
from .pareto import Pareto
from .poisson import Poisson
from .rayleigh import Rayleigh
from .student_t import StudentT
from .uniform import Uniform
from .weibull import Weibull

FAMILIES: tuple[type[Model], ...] = (
    Normal,
    LogNormal,
    StudentT,
    Cauchy,
    Logistic,
    Uniform,
    Exponential,
    Gamma,
    InverseGamma,
    Weibull,
    LogLogistic,
    Pareto,
    BirnbaumSaunders,
    HalfNormal,
    Rayleigh,
    Gumbel,
    GumbelMin,
    GEV,
    GPD,
    Beta,
    Bernoulli,
    Binomial,
    BetaBinomial,
    Poisson,
    Geometric,
    NegativeBinomial,
)
