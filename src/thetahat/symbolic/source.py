"""Writes graphs as Python functions that call NumPy.

Every name in the source is made here from a node's position, so no user's text can reach it.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np

from .graph import ROW, SUMS, VARIED, Bundle, Graph, Node, needed
from .primitive import Expr, as_expr

_OPERATORS = {
    np.add: "{} + {}",
    np.subtract: "{} - {}",
    np.multiply: "{} * {}",
    np.divide: "{} / {}",
    np.negative: "-{}",
}


class Source:
    """One generated module."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._globals: dict[str, Any] = {}

    def name(self, node: Node) -> str:
        if node.operation == "number":
            self._globals[f"v{node.position}"] = np.float64(node.value)
        return f"v{node.position}"

    def names(self, nodes: Iterable[Node]) -> str:
        return "(" + "".join(f"{self.name(node)}, " for node in nodes) + ")"

    def function(self, node: Node) -> str:
        self._globals[f"f{node.position}"] = node.operation
        return f"f{node.position}"

    def assign(self, nodes: Sequence[Node], kept: Collection[Node] | None = None) -> None:
        """Plain statements, which serve scalars and arrays alike.

        With ``kept``, every other value is dropped after its last use, so that its memory serves the next.
        """
        last_use = {argument: node for node in nodes for argument in node.arguments}
        for node in nodes:
            arguments = [self.name(argument) for argument in node.arguments]
            template = _OPERATORS.get(node.operation)
            call = (
                template.format(*arguments) if template else f"{self.function(node)}({', '.join(arguments)})"
            )
            self.lines.append(f"    {self.name(node)} = {call}")
            for argument in dict.fromkeys(node.arguments) if kept is not None else ():
                if last_use[argument] is node and argument.arguments and argument not in (kept or ()):
                    self.lines.append(f"    del {self.name(argument)}")

    def assign_rows(self, nodes: Sequence[Node], kept: Iterable[Node]) -> int:
        """Statements over a block of rows, in place in as few scratch arrays as will do; return how many.

        The nodes in ``kept`` already name the arrays that they are to be written to.
        """
        last_use = {argument: i for i, node in enumerate(nodes) for argument in node.arguments}
        kept = set(kept)
        scratch: dict[Node, str] = {}
        free: list[str] = []
        count = 0
        for i, node in enumerate(nodes):
            arguments = ", ".join(scratch.get(a) or self.name(a) for a in node.arguments)
            spent = [scratch[a] for a in dict.fromkeys(node.arguments) if a in scratch and last_use[a] == i]
            if node.operation in SUMS or isinstance(node.operation, Bundle):
                call = node.operation if node.operation in SUMS else self.function(node)
                self.lines.append(f"    {self.name(node)} = {call}({arguments})")
                free += spent
                continue
            if not node.writes:
                free, spent = free + spent, []
            if node not in kept:
                if not free:
                    free, count = [f"r{count}"], count + 1
                scratch[node] = free.pop()
            free += spent
            out = scratch.get(node) or self.name(node)
            if isinstance(node.operation, np.ufunc) or node.writes:
                named = "out=" * (
                    node.operation is np.minimum
                )  # the keyword is slower, but this one needs it
                self.lines.append(f"    {self.function(node)}({arguments}, {named}{out})")
            else:
                self.lines.append(f"    {out}[...] = {self.function(node)}({arguments})")
        return count

    def compile(self) -> dict[str, Any]:
        exec(compile("\n".join(self.lines), "<thetahat kernel>", "exec"), self._globals)
        return self._globals


def compile_values(
    outputs: Sequence[Expr], inputs: Sequence[Expr], rows: Iterable[Expr] = ()
) -> Callable[..., tuple[Any, ...]]:
    """A function from the inputs, as NumPy scalars or arrays that broadcast, to the outputs.

    ``rows`` are the inputs that are likely to be long. An output that is constant stays a scalar.
    """
    long = set(rows)
    graph = Graph({name: ROW if name in long else VARIED for name in inputs})
    results = [graph.lower(as_expr(output)) for output in outputs]
    source = Source()
    source.lines.append(f"def values{source.names(graph.inputs[name] for name in inputs)}:")
    source.assign(needed(results), set(results) if long else None)
    source.lines.append(f"    return {source.names(results)}")
    return source.compile()["values"]  # type: ignore[no-any-return]
