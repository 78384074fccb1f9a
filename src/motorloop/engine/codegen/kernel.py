"""The kernel of one model: the only loop over time.

Its entry points each take a batch's header, a first step and a last step:

- `begin` starts the trials that are marked as starting, at the first step;
- `advance` runs from the first step up to the last;
- `look` computes the outputs at the first step.

The outputs are in a module of their own, so recording other signals compiles only that.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from motorloop.engine.codegen import machine
from motorloop.engine.codegen.builder import Function, Integer, Module
from motorloop.engine.codegen.memory import ROWS_PER_DRAW, Header, Layout, read_integer
from motorloop.engine.codegen.runtime import group_memory, runtime
from motorloop.engine.codegen.vectors import Vectors, double
from motorloop.engine.graph import INT32, REAL, SINGLE, TRUE, ZERO, Node, ordered, parameter
from motorloop.engine.random import BLOCK_STEPS, WORDS
from motorloop.engine.stepper import (
    NEXT_SHARE,
    RUNNING,
    SHARE,
    STARTING,
    STATUS,
    WEIGHT,
    WITHIN_A_STEP,
    Phase,
    Stepper,
    begin_phase,
)
from motorloop.engine.wiring import Channel

_ENTRY_POINT = "ptr %header, i64 %start, i64 %stop"
_NEVER = 2**62  # a step
_MOST_IN_REGISTERS = 64  # variables; with more, they would only be copied to the stack


class Kernel:
    """A stepper as machine code, for groups of `width` trials."""

    def __init__(self, stepper: Stepper, width: int) -> None:
        self.stepper, self.width, self.layout = stepper, width, Layout()
        for one in (*stepper.equations.lasting, *STATUS):
            self.layout.row(one)

        motion, outputs = Module(), Module()
        self._write_begin(motion.function("begin", _ENTRY_POINT))
        self._write_advance(motion.function("advance", _ENTRY_POINT))
        self._write_observe(outputs)
        self.motion, self.outputs = map(machine.compile_module, (motion, outputs))
        self.runtime = runtime(width)
        self.begin, self.advance = map(self.motion.entry_point, ("begin", "advance"))
        self.draw_first = self.runtime.entry_point("draw_first")

    @contextmanager
    def _each_group(self, f: Function) -> Iterator[tuple[Integer, "Group"]]:
        with f.count(0, read_integer(f, "%header", Header.GROUPS)) as number:
            yield number, Group(self, f, group_memory(f, number, self.width))
        f.do("ret void")

    def _write_begin(self, f: Function) -> None:
        with self._each_group(f) as (_, group), f.when(group.any(STARTING > 0)):
            group.run(begin_phase())
            group.run(self.stepper.constants)
            if past := self.stepper.past:
                group.fill_ring(past, Integer(f, "%start"))
            group.run(Phase({STARTING: ZERO}))

    def _write_advance(self, f: Function) -> None:
        """Steps run without interruption from one event to the next: a tick, a sample or a draw."""
        stepper, stop = self.stepper, Integer(f, "%stop")
        with self._each_group(f) as (number, group):
            phases = stepper.tick, stepper.first_stage, stepper.later_stage, stepper.end_of_step
            group.keep_in_registers(v for phase in phases for v in (*phase.always, *phase.guarded))
            group.read_lags(root for phase in phases for root in phase.roots)
            step = f.counter("%start")
            sample = f.counter(group.header(Header.SAMPLE))
            is_recording = group.header(Header.DESTINATIONS) > 0
            due = f.counter(
                f.value(f"select i1 {is_recording}, i64 {group.due(sample.get())}, i64 {_NEVER}")
            )
            keeps_time = group.header(Header.KEEPS_TIME) > 0
            with f.repeat() as events:
                group.step = now = step.get()
                events.go_on_if(now < stop)
                events.go_on_if(f.value(f"or i1 {keeps_time}, {group.any(RUNNING > 0)}"))
                until = (now - (now & BLOCK_STEPS - 1) + BLOCK_STEPS).at_most(stop)
                if stepper.tick.guarded:
                    period = group.header(Header.TICK_STEPS)
                    since = now % period
                    with f.when(since.equals(0)):
                        group.run(stepper.tick)
                    until = until.at_most(now - since + period)
                with f.when(now >= due.get()):
                    sample.set(group.record(number, sample.get()))
                    due.set(group.due(sample.get()))
                until = until.at_most(due.get().at_least(now + 1))
                with f.count(now, until) as group.step:
                    self._write_step(f, group)
                step.set(until)
                with f.when((until & BLOCK_STEPS - 1).equals(0)):
                    draw = group.header(Header.DRAW).as_pointer()
                    f.do(f"call void {draw}(ptr %header, ptr {group.memory})")
            group.store_registers()

    def _write_step(self, f: Function, group: "Group") -> None:
        scheme = self.stepper.scheme
        group.run(self.stepper.first_stage)
        if scheme.stages > 1:
            with f.count(1, scheme.stages) as group.stage:
                following = (*scheme.shares[1:], 0.0)
                for one, values in (
                    (SHARE, scheme.shares),
                    (WEIGHT, scheme.weights),
                    (NEXT_SHARE, following),
                ):
                    value = double(values[1])
                    for stage in range(2, scheme.stages):
                        choice = f"double {double(values[stage])}, double {value}"
                        value = f.value(f"select i1 {group.stage.equals(stage)}, {choice}")
                    group.stage_values[one] = value
                group.run(self.stepper.later_stage)
            group.stage = 0
            group.run(self.stepper.end_of_step)

    def _write_observe(self, module: Module) -> None:
        f = module.function("observe", "ptr %header, ptr %memory, i64 %step")
        group = Group(self, f, "%memory")
        group.step = Integer(f, "%step")
        group.run(self.stepper.observe)
        f.do("ret void")
        f = module.function("look", _ENTRY_POINT)
        with self._each_group(f) as (_, group):
            f.do(f"call void @observe(ptr %header, ptr {group.memory}, i64 %start)")


class Group:
    """Writes the instructions that work on one group's memory. `step` and `stage` say when."""

    def __init__(self, kernel: Kernel, f: Function, memory: str) -> None:
        self.f, self.memory = f, memory
        self.layout, self.width, self.stepper = kernel.layout, kernel.width, kernel.stepper
        self.step: Any = None
        self.stage: Any = 0
        self.stage_values: dict[Node, str] = {}
        self.registers: dict[Node, str] = {}
        self.vectors = Vectors(f, self.width, self._read, self._table)
        self.type = self.vectors.type()
        self.ring = self._row_pointer(self.header(Header.FIRST_RING))
        self.ring_mask = self.header(Header.RING_LENGTH) - 1
        self.draws = self._row_pointer(self.header(Header.FIRST_DRAW))
        self.tables = self.header(Header.TABLES).as_pointer()
        self.lags: dict[Node, Integer] = {}

    def header(self, field: Header) -> Integer:
        return read_integer(self.f, "%header", field)

    def compute(self, roots: Iterable[Node]) -> list[str]:
        """The values of some graphs, from the variables as they are now."""
        self.vectors.values = {}
        return self.vectors.write(roots)

    def any(self, condition: Node) -> str:
        return self.vectors.any(*self.compute([condition]))

    def run(self, phase: Phase) -> None:
        f = self.f
        olds = list(phase.guarded) if self.width > 1 else []
        self.compute([*phase.roots, *olds])
        values = self.vectors.values
        for channel, graph in phase.sent.items():
            f.store(self.type, values[graph], self._ring_pointer(self.step, channel))
        for target, graph in phase.always.items():
            f.store(self.type, values[graph], self._pointer(target))
        if self.width == 1 or phase.guard is TRUE:  # for one trial, a branch is quicker than a mask
            with f.when(values[phase.guard] if self.width == 1 else "true"):
                for target, graph in phase.guarded.items():
                    f.store(self.type, values[graph], self._pointer(target))
        else:
            for target, graph in phase.guarded.items():
                value = self.vectors.select(values[phase.guard], values[graph], values[target])
                f.store(self.type, value, self._pointer(target))

    def keep_in_registers(self, variables: Iterable[Node]) -> None:
        variables = list(dict.fromkeys(variables))
        for one in variables if len(variables) <= _MOST_IN_REGISTERS else ():
            register = self.f.reserve(self.type)
            self.f.store(self.type, self.f.load(self.type, self._pointer(one)), register)
            self.registers[one] = register

    def read_lags(self, roots: Iterable[Node]) -> None:
        """Turn each constant delay into an integer once, and not in every step."""
        for one in ordered(roots):
            if one.op == "past" and one.args[0].is_fixed and one.args[0] not in self.lags:
                self.lags[one.args[0]] = self._first_lag(*self.compute(one.args))

    def store_registers(self) -> None:
        """Copy the variables that last from one step to the next into the table."""
        for one, register in self.registers.items():
            if one.data[0] not in WITHIN_A_STEP:
                row = self._row_pointer(self.layout.row(one))
                self.f.store(self.type, self.f.load(self.type, register), row)

    def due(self, sample: Integer) -> Integer:
        """The step at a sample, or just before it."""
        f = self.f
        stride = f.value(f"bitcast i64 {self.header(Header.STRIDE)} to double")
        steps = f.value(f"fmul double {sample.as_double()}, {stride}")
        return f.integer(f"fptosi double {steps} to i64")

    def record(self, number: Integer, sample: Integer) -> str:
        """Compute the outputs, store them if the sample is due, and return the next sample."""
        f, both = self.f, f"ptr %header, ptr {self.memory}"
        self.store_registers()
        f.do(f"call void {self.header(Header.OBSERVE).as_pointer()}({both}, i64 {self.step})")
        record = self.header(Header.RECORD).as_pointer()
        return f.value(f"call i64 {record}({both}, i64 {number}, i64 {sample}, i64 {self.step})")

    def fill_ring(self, past: dict[Channel, Node], now: Integer) -> None:
        """Write the time before 0 into the lanes of the trials that are starting."""
        f = self.f
        is_starting, *values = self.compute([STARTING > 0, *past.values()])
        stages = self.stepper.scheme.stages
        with (
            f.count(now - self.header(Header.RING_DEPTH), now) as step,
            f.count(0, stages) as self.stage,
        ):
            for channel, value in zip(past, values, strict=True):
                pointer = self._ring_pointer(step, channel)
                old = f.load(self.type, pointer)
                f.store(self.type, self.vectors.select(is_starting, value, old), pointer)
        self.stage = 0

    def _row_pointer(self, row: Any) -> str:
        return self.f.offset(self.memory, "double", row * self.width)

    def _pointer(self, one: Node) -> str:
        if one.data[0] == "output":
            return self._row_pointer(self.header(Header.FIRST_OUTPUT) + one.data[1])
        return self.registers.get(one) or self._row_pointer(self.layout.row(one))

    def _table(self, key: Any) -> str:
        return read_integer(self.f, self.tables, self.layout.table(key)).as_pointer()

    def _ring_pointer(self, step: Integer, channel: Channel) -> str:
        channels = self.stepper.channels
        entry = (step & self.ring_mask) * self.stepper.scheme.stages + self.stage
        row = entry * len(channels) + channels.index(channel)
        return self.f.offset(self.ring, "double", row * self.width)

    def _read(self, one: Node, args: list[str]) -> str:
        if one.op == "time":
            return self.vectors.splat("double", self.stage_values[one])
        if one.op == "normal":
            return self._normal(one)
        if one.op == "past":
            return self._past(one, args[0])
        return self.f.load(self.type, self._pointer(one))

    def _normal(self, one: Node) -> str:
        first = 2 * (self.layout.draw(one) * ROWS_PER_DRAW + WORDS)  # in rows of single precision
        place = (self.step & 1) * (BLOCK_STEPS // 2) + ((self.step & BLOCK_STEPS - 1) >> 1)
        pointer = self.f.offset(self.draws, "float", (place + first) * self.width)
        return self.vectors.convert(self.f.load(self.vectors.type(SINGLE), pointer), SINGLE, REAL)

    def _past(self, one: Node, lags: str) -> str:
        """Lanes that share their delay read one row of the ring. Others read an entry each."""
        f, (channel, tap) = self.f, one.data
        kind = self.stepper.lines[channel.port]

        def read_row() -> str:
            lag = self.lags.get(one.args[0]) or self._first_lag(lags)
            return f.load(self.type, self._ring_pointer(self.step - lag - tap, channel))

        if self.width == 1 or not kind.differs:
            return read_row()
        if kind.varies:
            return self._past_entries(lags, channel, tap)
        result = f.reserve(self.type)
        flag = f.load("double", self._pointer(parameter("shares delay", channel.port)))
        with f.when(f.value(f"fcmp one double {flag}, 0.0")):
            f.store(self.type, read_row(), result)
        with f.when(f.value(f"fcmp oeq double {flag}, 0.0")):
            f.store(self.type, self._past_entries(lags, channel, tap), result)
        return f.load(self.type, result)

    def _first_lag(self, lags: str) -> Integer:
        f = self.f
        lag = lags if self.width == 1 else f.value(f"extractelement {self.type} {lags}, i32 0")
        return f.integer(f"fptosi double {lag} to i64")

    def _past_entries(self, lags: str, channel: Channel, tap: int) -> str:
        f, vectors = self.f, self.vectors
        integers = vectors.type(INT32)

        def in_all_lanes(value: Any) -> str:
            return vectors.splat("i32", f.value(f"trunc i64 {value} to i32"))

        steps = f.value(
            f"sub {integers} {in_all_lanes(self.step - tap)}, {vectors.convert(lags, REAL, INT32)}"
        )
        entries = f.value(f"and {integers} {steps}, {in_all_lanes(self.ring_mask)}")
        size = self.stepper.scheme.stages * len(self.stepper.channels) * self.width
        firsts = f.value(f"mul {integers} {entries}, splat (i32 {size})")
        lanes = ", ".join(f"i32 {lane}" for lane in range(self.width))
        indices = f.value(f"add {integers} {firsts}, <{lanes}>")
        return vectors.gather(self._ring_pointer(Integer(f, "0"), channel), indices)
