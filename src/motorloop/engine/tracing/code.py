"""A function's statements, with the order, the loops and the live variables of its blocks."""

import dis
import inspect
from functools import lru_cache
from types import CodeType

from motorloop.engine.numba_adapter import Statement, statements_of
from motorloop.engine.tracing.values import Unsupported

_REFUSED = {
    "IMPORT_NAME": "Import at the top of the file, not inside the method.",
    "STORE_GLOBAL": "A method cannot change a global. Keep what changes in `states`.",
    "LOAD_SUPER_ATTR": "`super()` is not supported. Call Parent.method(self, ...) instead.",
    "BEFORE_WITH": "`with` is not supported. A method needs no np.errstate, as it never warns.",
    "PUSH_EXC_INFO": "`try` is not supported. Test for the case with `if` instead.",
    "UNPACK_EX": "Unpacking with a star is not supported. Use a slice, as in `rest = x[1:]`.",
    "DICT_MERGE": "Calling with ** is not supported. Write out the keywords.",
    "MAP_ADD": "A dict comprehension is not supported. Use a list, or fill the dict in a loop.",
}


class Code:
    """The basic blocks of a function: runs of statements that end in a jump, return or raise.

    Attributes
    ----------
    order
        The blocks' labels. Each comes after all that lead to it, except by going round a loop.
    loops
        For the first block of each loop, all its blocks in that order.
    live
        For each block, the variables that may still be read when it begins.
    """

    def __init__(self, code: CodeType) -> None:
        _refuse_instructions(code)
        self.is_generator = bool(code.co_flags & inspect.CO_GENERATOR)
        try:
            self.blocks: dict[int, list[Statement]] = statements_of(code)
        except Exception as error:  # Numba lets many kinds through
            reason = str(error).strip().partition("\n")[0]
            raise Unsupported(
                f"This function uses syntax that is not supported: {reason}"
            ) from None
        self.order: list[int] = []
        self._ways_back: list[tuple[int, int]] = []
        self._visit(min(self.blocks), ())
        self.loops = {first: self._loop(first) for _, first in self._ways_back}
        self.live = self._live_variables(set(code.co_cellvars))

    def following(self, label: int) -> tuple[int, ...]:
        last = self.blocks[label][-1]
        return last.detail if last.op in ("jump", "branch") else ()

    def iterator_of(self, first: int) -> str:
        """The variable that a loop takes its items from, or "" for a `while` loop."""
        for label in self.loops[first]:
            for statement in self.blocks[label]:
                if statement.op == "next":
                    return statement.names[0]
                if statement.op not in ("copy", "jump"):  # a long loop begins with a bare jump
                    return ""
        return ""

    def _visit(self, label: int, trail: tuple[int, ...]) -> None:
        trail = (*trail, label)
        for following in reversed(self.following(label)):
            if following in trail:
                self._ways_back.append((label, following))
            elif following not in self.order:
                self._visit(following, trail)
        self.order.insert(0, label)

    def _loop(self, first: int) -> list[int]:
        inside = {first}
        pending = [last for last, start in self._ways_back if start == first]
        while pending:
            if (label := pending.pop()) not in inside:
                inside.add(label)
                pending += [other for other in self.order if label in self.following(other)]
        return [label for label in self.order if label in inside]

    def _live_variables(self, always: set[str]) -> dict[int, set[str]]:
        live: dict[int, set[str]] = {label: set() for label in self.order}
        has_grown = True
        while has_grown:
            has_grown = False
            for label in reversed(self.order):
                names = set[str]().union(*(live[other] for other in self.following(label)))
                for statement in reversed(self.blocks[label]):
                    names.discard(statement.target or "")
                    names.update(statement.names)
                names |= always
                has_grown |= names != live[label]
                live[label] = names
        return live


@lru_cache(maxsize=1024)
def _read(code: CodeType, file: str) -> Code:
    return Code(code)


def read(code: CodeType) -> Code:
    """The blocks of some compiled Python. Each is read only once."""
    return _read(code, code.co_filename)


def _refuse_instructions(code: CodeType) -> None:
    line = None
    for step in dis.get_instructions(code):
        line = (step.positions and step.positions.lineno) or line
        reason = _REFUSED.get(step.opname)
        if step.opname == "STORE_DEREF" and step.argval in code.co_freevars:
            reason = "`nonlocal` is not supported. Return the new value instead."
        if step.opname == "LOAD_GLOBAL" and step.argval == "super":
            reason = _REFUSED["LOAD_SUPER_ATTR"]
        if reason:
            raise Unsupported(reason, line)
