"""The built-in families, one to a file."""

from ..model import Model
from .bernoulli import Bernoulli
from .beta import Beta
from .beta_binomial import BetaBinomial
from .binomial import Binomial
from .birnbaum_saunders import BirnbaumSaunders
from .burr import Burr
from .cauchy import Cauchy
from .exponential import Exponential
from .gamma import Gamma
from .generalized_gamma import GeneralizedGamma
from .geometric import Geometric
from .gev import GEV
from .gompertz import Gompertz
from .gpd import GPD
from .gumbel import Gumbel
from .gumbel_min import GumbelMin
from .half_normal import HalfNormal
from .inverse_gamma import InverseGamma
from .inverse_gaussian import InverseGaussian
from .laplace import Laplace
from .log_logistic import LogLogistic
from .log_normal import LogNormal
from .logistic import Logistic
from .negative_binomial import NegativeBinomial
from .normal import Normal
from .pareto import Pareto
from .pearson_iii import PearsonIII
from .poisson import Poisson
from .rayleigh import Rayleigh
from .rice import Rice
from .skew_normal import SkewNormal
from .student_t import StudentT
from .uniform import Uniform
from .von_mises import VonMises
from .weibull import Weibull

FAMILIES: tuple[type[Model], ...] = (
    Normal,
    LogNormal,
    StudentT,
    SkewNormal,
    Cauchy,
    Laplace,
    Logistic,
    Uniform,
    Exponential,
    Gamma,
    InverseGamma,
    InverseGaussian,
    Weibull,
    LogLogistic,
    Pareto,
    BirnbaumSaunders,
    HalfNormal,
    Rayleigh,
    Rice,
    Gompertz,
    GeneralizedGamma,
    Burr,
    PearsonIII,
    Gumbel,
    GumbelMin,
    GEV,
    GPD,
    Beta,
    VonMises,
    Bernoulli,
    Binomial,
    BetaBinomial,
    Poisson,
    Geometric,
    NegativeBinomial,
)
