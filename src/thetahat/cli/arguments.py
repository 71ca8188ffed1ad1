"""The commands and their flags. Nothing heavy is imported here, so that help appears at once."""

import argparse
import math
import re
from collections.abc import Sequence
from typing import Any

from thetahat.cli.settings import DECIMALS, DELIMITERS
from thetahat.cli.suggesting import SuggestingParser
from thetahat.errors import ModelError, quoted

EXAMPLES = {
    "fit": """\
  thetahat fit levels.csv --model gev --x level --of "quantile(0.99)" --plot fit.png
  thetahat fit levels.xlsx --sheet 2024 --model gumbel --x level --by site --output fits.csv
  thetahat fit lives.csv --model weibull --x hours --right-censored running
  thetahat fit lead.csv --model lognormal --x lead --detection-limit 0.5 --json
  thetahat fit bins.csv --model gamma --low from --high to --counts n
  thetahat fit levels.csv --x level --of "mean()" --given year=2050 \\
      --model "Normal(mean='a + b*year', covariates=['year'])"
  thetahat fit x.csv --model "Normal(mean='nu', var='theta')" \\
      --nuisance "nu=Normal(mean=0, sd=1)" --shared --criterion median
  echo 4.1 3.8 5.2 4.6 | thetahat fit - --model normal --level 0.9
""",
    "posterior": """\
  thetahat posterior counts.csv --model poisson --prior "rate=Gamma(mean=15, sd=5)"
  thetahat posterior lives.parquet --model weibull --x hours --prior "1/(shape*scale)" --of "sf(1000)"
""",
    "compare": """\
  thetahat compare lives.csv --x hours --model weibull --model lognormal
  thetahat compare lives.xlsx --low low --high high --counts count --output ranks.csv
""",
}


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """The options of one command, whose name is in ``command``."""
    firsts = "".join(examples.splitlines(keepends=True)[0] for examples in EXAMPLES.values())
    parser = SuggestingParser(
        "thetahat", **_style("Parameter estimation with honest uncertainty on any quantity.", firsts)
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    one_model = _nuisance_flags, _data_flags, _result_flags
    for name, purpose, sections in (
        ("fit", "fit a model to a file, with an interval on any quantity", (_fit_flags, *one_model)),
        ("posterior", "find the posterior of a model, and of any quantity", (_posterior_flags, *one_model)),
        ("compare", "rank models on a file", (_compare_flags, _data_flags)),
    ):
        command = commands.add_parser(
            name, help=purpose, **_style(f"{purpose.capitalize()}.", EXAMPLES[name])
        )
        command.usage = f"%(prog)s FILE{' --model MODEL' * (name != 'compare')} [options]"
        for add_flags in (*sections, _output_flags, _file_flags):
            add_flags(command)
    commands.add_parser("families", help="list the families and their arguments", allow_abbrev=False)

    # argparse takes "-alpha/beta" and "-1e3" for flags, unless a space comes first.
    return parser.parse_args([f" {word}" if re.match(r"-(?!-|h?$)", word) else word for word in argv])


def _style(description: str, examples: str) -> dict[str, Any]:
    return {
        "description": description,
        "epilog": f"examples:\n{examples}",
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def _model_section(parser: argparse.ArgumentParser) -> Any:
    add = parser.add_argument_group("model").add_argument
    add("--model", required=True, help='a family, such as gev, or a call, such as "Weibull(shape=2)"')
    return add


def _fit_flags(parser: argparse.ArgumentParser) -> None:
    add = _model_section(parser)
    add(
        "--method",
        choices=["ml", "moments", "lmoments", "spacings"],
        default="ml",
        help="the estimator (default: ml)",
    )
    add("--start", **_ASSIGNMENTS, help="a parameter's starting value; repeatable")
    kinds = ["profile", "wald", "bootstrap", "calibrated"]
    add("--interval", choices=kinds, help="the kind of interval (default: suits the estimator)")
    add("--replicates", type=int, metavar="N", help="samples of a bootstrap, or of a calibration's steps")
    add("--kind", choices=["parametric", "nonparametric"], default="parametric", help="the kind of bootstrap")
    add("--rng", **_SEED)
    add("--side", choices=["both", "lower", "upper"], default="both", help="the ends to find (default: both)")
    pictures = ["fit", "probability", "return-levels", "profile"]
    add("--picture", choices=pictures, help="what --plot draws (default: fit, which is four diagnostics)")


def _compare_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("models").add_argument
    add(
        "--model",
        **_WORDS,
        metavar="[NAME=]MODEL",
        help="a family or a call; repeatable (default: those that suit the data)",
    )
    add("--criterion", choices=["aic", "aicc", "bic"], default="aic", help="what ranks them (default: aic)")


def _posterior_flags(parser: argparse.ArgumentParser) -> None:
    add = _model_section(parser)
    add(
        "--prior",
        **_WORDS,
        metavar="[NAME=]PRIOR",
        help="a distribution, a density or flat for each NAME; or one joint density, flat or jeffreys",
    )
    methods = ["conjugate", "quadrature", "importance", "laplace"]
    add("--method", choices=methods, help="how it is found (default: the first that applies)")
    add("--tolerance", type=float, help="the error to aim at in a marginal cdf")
    add("--rng", **_SEED)


def _nuisance_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("nuisance parameters")
    add, either = group.add_argument, group.add_mutually_exclusive_group().add_argument
    add(
        "--nuisance",
        **_WORDS,
        metavar="NAME=PRIOR",
        help="remove NAME, given a distribution or a median; repeatable",
    )
    either("--shared", action="store_true", default=None, help="one draw of it served the whole sample")
    either("--redrawn", action="store_false", dest="shared", default=None, help="each value had its own draw")
    add("--criterion", choices=["mean", "median"], help="how it is removed (default: mean)")
    add("--median", choices=["midpoint", "lower", "upper"], help="for discrete priors (default: midpoint)")
    add("--scan", type=int, metavar="N", help="points at which the median looks for turns (default: 49)")


def _data_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("data").add_argument
    columns = {
        "--x": "the values, such as 3.2, <0.5 or 120+; may be left out where only one column can be meant",
        "--low": "with --high, instead of --x: lower ends (empty is open)",
        "--high": "upper ends (empty is open)",
        "--right-censored": "1, true or yes where the value is at least x",
        "--left-censored": "1, true or yes where the value is at most x",
        "--counts": "how many times each row occurred",
    }
    for flag, meaning in columns.items():
        add(flag, type=str.strip, metavar="COL", help=meaning)
    add(
        "--truncate",
        nargs=2,
        type=_limit,
        metavar=("LOWER", "UPPER"),
        help="only values in this range could be seen; each end is a number, a column or none",
    )
    add("--detection-limit", type=_limit, metavar="LIMIT", help="what ND is below: a number or a column")
    add("--by", **_WORDS, metavar="COL", help="fit each group of this column; repeatable")
    add(
        "--missing",
        choices=["raise", "drop"],
        default="raise",
        help="stop at a missing value (the default), or drop and count such rows",
    )


def _result_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("result").add_argument
    add("--of", **_WORDS, metavar="QUANTITY", help='also estimate this, such as "quantile(0.99)"; repeatable')
    add("--given", **_ASSIGNMENTS, help="a covariate's value in the quantities; repeatable")
    add("--level", type=_level, default=0.95, help="the intervals' level (default: 0.95)")


def _output_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print JSON instead of a table")
    add("--output", **_destination(".csv", ".parquet"), help="write the table to a .csv or .parquet file")
    add("--plot", **_destination(".png", ".svg", ".pdf"), help="draw the result in a .png, .svg or .pdf file")
    add("--threads", type=int, metavar="N", help="for large work (default: one for each core, up to 8)")


def _file_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="delimited text, xlsx or Parquet, or - for standard input"
    )
    add = parser.add_argument_group("reading the file (needed only where a message asks)").add_argument
    add("--sheet", type=str.strip, help="a workbook's sheet, by name or by number from 1")
    add("--delimiter", choices=list(DELIMITERS), help="what separates the columns")
    add("--decimal", choices=list(DECIMALS), help="the decimal mark")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--skip", type=_count, default=0, metavar="N", help="ignore the first N lines")
    add("--na", **_WORDS, metavar="TEXT", help="also marks a missing value, such as -999; repeatable")
    add("--totals", choices=["drop", "keep"], help="what to do with rows labelled Total, Mean or the like")


def _number(text: str) -> float:
    """The number that the text spells, or NaN."""
    try:
        return float(text)
    except ValueError:
        return math.nan


def _limit(text: str) -> float | str | None:
    if not math.isnan(value := _number(text)):
        return value
    return None if text.casefold() == "none" else text.strip()


def _destination(*endings: str) -> dict[str, Any]:
    def checked(text: str) -> str:
        if not text.strip().lower().endswith(endings):
            raise argparse.ArgumentTypeError(f"{quoted(text.strip())} must end in {' or '.join(endings)}")
        return text.strip()

    return {"type": checked, "metavar": "FILE"}


def _level(text: str) -> float:
    if not 0 < (level := _number(text)) < 1:
        raise argparse.ArgumentTypeError(f"{quoted(text.strip())} is not between 0 and 1; write 95% as 0.95")
    return level


def assigned(pairs: Sequence[tuple[str, Any]], flag: str) -> dict[str, Any] | None:
    """The values that a repeated flag gives to names."""
    values = dict(pairs)
    if len(values) < len(pairs):
        raise ModelError(f"{flag} sets one name twice. Run the command once for each value.")
    return values or None


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise argparse.ArgumentTypeError(f"{quoted(text.strip())} is not a number of lines")
    return int(text)


def _assignment(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    if not name.strip() or not math.isfinite(number := _number(value)):
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a name and a number, such as shape=1.5")
    return name.strip(), number


_WORDS: dict[str, Any] = {"action": "append", "default": [], "type": str.strip}
_SEED: dict[str, Any] = {
    "type": int,
    "default": 0,
    "metavar": "SEED",
    "help": "the seed of a simulation (default: 0)",
}
_ASSIGNMENTS: dict[str, Any] = {**_WORDS, "type": _assignment, "metavar": "NAME=VALUE"}


class _Version(argparse.Action):
    """Looks the version up only when asked, since that is slower than all the rest of the parsing."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"thetahat {version('thetahat')}")
        parser.exit()
