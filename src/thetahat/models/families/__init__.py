"""The built-in families, one to a file."""

from ..model import Model
from .bernoulli import Bernoulli
from .beta import Beta
from .beta_binomial import BetaBinomial
from .binomial import Binomial
from .cauchy import Cauchy
from .exponential import Exponential
from .gamma import Gamma
from .geometric import Geometric
from .gev import GEV
from .gpd import GPD
from .gumbel import Gumbel
from .log_normal import LogNormal
from .logistic import Logistic
from .negative_binomial import NegativeBinomial
from .normal import Normal
from .poisson import Poisson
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
    Weibull,
    Gumbel,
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
