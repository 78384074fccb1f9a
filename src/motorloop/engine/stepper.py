"""The stepper. It advances a batch of trials together, with the trials in the innermost loops.

Those loops have no early exit, so LLVM vectorises the parts' scalar code as it stands. A trial
that has failed stays in its lane, frozen.
"""

import math
from collections.abc import Callable
from typing import Any

from numpy import uint64

from motorloop.engine.delay import slot
from motorloop.engine.intrinsics import stack_array
from motorloop.engine.jit import inline
from motorloop.engine.layout import Clock, Layout
from motorloop.engine.random import draw_block, place
from motorloop.engine.wiring import PHASES, TAPS

# For each stage: its time as a share of the step, and the weight of its rate.
SCHEMES = {
    "euler": ((0.0,), (1.0,)),
    "rk4": ((0.0, 0.5, 0.5, 1.0), (1 / 6, 1 / 3, 1 / 3, 1 / 6)),
}


def block_steps(width: int) -> int:
    """How many steps of noise are drawn at a time: enough to vectorise, and to stay in cache."""
    return 128 if width == 1 else 16


def build_stepper(
    phases: dict[str, Any], layout: Layout, method: str, width: int, delays_differ: bool
) -> Callable[..., None]:
    """The function that advances up to `width` trials. All that it encloses is constant."""
    prepare, sense, decide, observe, check, differentiate, leap = (phases[name] for name in PHASES)
    at, size, height = layout.firsts, layout.sizes, layout.height
    shares, weights = SCHEMES[method]
    stages, taps, block = len(shares), TAPS[method], block_steps(width)
    new_table = stack_array(height, width)

    @inline
    def delay(table: Any, lanes: int, ring: Any, lags: Any, step: int, stage: int) -> None:
        """Put each sensed signal into the ring, and take its past value out."""
        for signal in range(size.sent):
            channel, weight = stage * size.sent + signal, at.weight + signal * taps
            now = slot(ring, step)
            for lane in range(lanes):
                ring[now, channel, lane] = table[at.sent + signal, lane]
            lag = lags[signal, 0]
            for lane in range(lanes):
                then = step - (lags[signal, lane] if delays_differ else lag)
                past = table[weight, lane] * ring[slot(ring, then), channel, lane]
                for tap in range(1, taps):
                    past += table[weight + tap, lane] * ring[slot(ring, then - tap), channel, lane]
                table[at.delayed + signal, lane] = past

    @inline
    def fill_history(table: Any, lane: int, ring: Any) -> None:
        for signal in range(size.sent):
            value = table[at.history + signal, lane]
            value = table[at.sent + signal, lane] if math.isnan(value) else value
            for entry in range(len(ring)):
                for stage in range(stages):
                    ring[entry, stage * size.sent + signal, lane] = value

    @inline
    def record(table: Any, lane: int, out: Any, sample: int, lateness: float) -> None:
        """Write a sample that was due `lateness` steps ago."""
        for signal in range(size.output):
            now, before = table[at.output + signal, lane], table[at.previous + signal, lane]
            value = now + lateness * (before - now) if lateness else now
            is_running = table[at.failed_at, lane] == math.inf
            out[signal][lane, uint64(sample)] = value if is_running else math.nan

    @inline
    def move(table: Any, lane: int, tables: Any, clock: Clock, stage: int) -> None:
        """Take one stage of a step. The first checks for failure; the last completes the step."""
        if stage == 0:
            is_sound = not check(table, lane, tables, clock)
            for state in range(size.state):
                table[at.start + state, lane] = table[at.state + state, lane]
                is_sound &= abs(table[at.state + state, lane]) < math.inf
            for state in range(size.stepped):
                is_sound &= abs(table[at.stepped + state, lane]) < math.inf
            ends = math.inf if is_sound else clock.time
            table[at.failed_at, lane] = min(table[at.failed_at, lane], ends)
            leap(table, lane, tables, clock)
        differentiate(table, lane, tables, clock)
        is_running, is_last = table[at.failed_at, lane] == math.inf, stage == stages - 1
        for state in range(size.state):
            start, rate = table[at.start + state, lane], table[at.rate + state, lane]
            slope = weights[stage] * rate
            if stage > 0:
                slope += table[at.slope + state, lane]
            table[at.slope + state, lane] = slope
            change = clock.dt * (slope if is_last else shares[(stage + 1) % stages] * rate)
            table[at.state + state, lane] = start + change if is_running else start
        if is_last:
            for state in range(size.stepped):
                old, new = table[at.stepped + state, lane], table[at.next + state, lane]
                table[at.stepped + state, lane] = new if is_running else old

    def advance(
        saved: Any,
        ring: Any,
        lags: Any,
        generators: Any,
        normals: Any,
        tables: Any,
        out: Any,
        first_sample: int,
        sample: int,
        stride: float,
        dt: float,
        start: int,
        stop: int,
    ) -> None:
        lanes = 1 if width == 1 else min(saved.shape[1], width)
        table = new_table()
        for row in range(height):
            for lane in range(lanes):
                table[row, lane] = saved[row, lane]
        for lane in range(lanes):
            prepare(table, lane, tables, Clock(start, dt, start * dt))
        due = sample * stride

        for step in range(start, stop):
            for source in range(size.normal):
                if step % block == 0:
                    draw_block(generators, source, normals, block, lanes)
                first = place(step, block, lanes)
                for lane in range(lanes):
                    table[at.normal + source, lane] = normals[source, uint64(first + lane)]

            for stage in range(stages):
                clock = Clock(step, dt, (step + shares[stage]) * dt)
                for lane in range(lanes):
                    sense(table, lane, tables, clock)
                if step == 0 and stage == 0:
                    for lane in range(lanes):
                        fill_history(table, lane, ring)
                delay(table, lanes, ring, lags, step, stage)
                if size.held and stage == 0:
                    for lane in range(lanes):
                        decide(table, lane, tables, clock)
                if stage == 0 and step + 1 > due:
                    for lane in range(lanes):
                        for signal in range(size.output):
                            table[at.previous + signal, lane] = table[at.output + signal, lane]
                        observe(table, lane, tables, clock)
                    if step >= due:
                        for lane in range(lanes):
                            record(table, lane, out, sample - first_sample, step - due)
                        sample += 1
                        due = sample * stride
                for lane in range(lanes):
                    move(table, lane, tables, clock, stage)

        for row in range(height):
            for lane in range(lanes):
                saved[row, lane] = table[row, lane]

    return advance
