"""An argument parser that offers the nearest name for a mistyped command, flag or choice."""

import argparse
import difflib
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from thetahat.errors import choices, quoted


class SuggestingParser(argparse.ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        # Left to argparse, a mistyped --model would be reported as a missing one.
        if self._subparsers is None and not {"-h", "--help"} & set(args):
            self._check_flags(args)
        return super().parse_known_args(args, namespace)

    def _check_flags(self, words: Iterable[str]) -> None:
        flags, previous = self._option_string_actions, ""
        for word in takewhile(lambda word: word != "--", words):
            flag = word.strip().partition("=")[0]
            is_value = previous in flags and flags[previous].nargs != 0
            if flag not in flags and (word.startswith("--") or (f"-{flag}" in flags and not is_value)):
                names = [known.lstrip("-") for known in flags if known.startswith("--")]
                typed = flag.lstrip("-").lower()
                near = [name for name in names if name.startswith(typed)] or difflib.get_close_matches(
                    typed, names
                )
                advice = f"Did you mean --{near[0]}?" if near else "--help lists them."
                self.error(f"there is no flag {quoted(flag)}. {advice}")
            previous = word

    def _check_value(self, action: argparse.Action, value: Any) -> None:
        if action.choices is not None and value not in action.choices:
            raise argparse.ArgumentError(
                action, f"there is no {quoted(value)}. {choices(value, action.choices)}"
            )
