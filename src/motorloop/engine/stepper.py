"""The stepper. It advances a batch of trials together, with the trials in the innermost loops.

Those loops have no early exit, so LLVM vectorises the parts' scalar code as it stands. A trial
that has failed stays in its lane, frozen.
"""

import math
from collections.abc import Callable
from typing import Any

from numpy import uint64

from motorloop.engine.delay import build_delay_line
from motorloop.engine.intrinsics import stack_array
from motorloop.engine.jit import inline
from motorloop.engine.layout import Clock, Layout
from motorloop.engine.random import block_steps, draw_block, place
from motorloop.engine.schemes import Scheme
from motorloop.engine.wiring import PHASES


def build_stepper(
    phases: dict[str, Any], layout: Layout, scheme: Scheme, width: int, delays_differ: bool
) -> Callable[..., None]:
    """The function that advances up to `width` trials. All that it encloses is constant."""
    prepare, sense, decide, observe, check, differentiate, leap = (phases[name] for name in PHASES)
    at, size, height = layout.firsts, layout.sizes, layout.height
    shares, weights, stages, block = (
        scheme.shares,
        scheme.weights,
        scheme.stages,
        block_steps(width),
    )
    new_table, new_words = stack_array(height, width), stack_array(4, width, "uint64")
    fill_history, delay = build_delay_line(layout, scheme, delays_differ)

    @inline
    def is_sound(table: Any, lane: int, tables: Any, clock: Clock) -> bool:
        total = -0.0
        for state in range(size.state):
            total += table[at.state + state, lane]
        for state in range(size.stepped):
            total += table[at.stepped + state, lane]
        return (total - total == 0) & (not check(table, lane, tables, clock))

    @inline
    def move(table: Any, lane: int, tables: Any, clock: Clock, stage: int, runs: bool) -> None:
        """Take one stage of a step. The last stage completes it."""
        is_last = stage == stages - 1
        if stage == 0:
            leap(table, lane, tables, clock)
        differentiate(table, lane, tables, clock)
        for state in range(size.state):
            rate = table[at.rate + state, lane]
            start, slope = table[at.state + state, lane], weights[stage] * rate
            if stage > 0:
                start, slope = table[at.start + state, lane], slope + table[at.slope + state, lane]
            if not is_last:
                table[at.start + state, lane], table[at.slope + state, lane] = start, slope
                slope = shares[(stage + 1) % stages] * rate
            table[at.state + state, lane] = start + clock.dt * slope if runs else start
        if is_last:
            for state in range(size.stepped):
                old, new = table[at.stepped + state, lane], table[at.next + state, lane]
                table[at.stepped + state, lane] = new if runs else old

    @inline
    def record(table: Any, lanes: int, out: Any, sample: int, lateness: float) -> None:
        """Write a sample that was due `lateness` steps ago."""
        for signal in range(size.output):
            samples = out[signal]
            for lane in range(lanes):
                now, before = table[at.output + signal, lane], table[at.previous + signal, lane]
                samples[lane, uint64(sample)] = now + lateness * (before - now) if lateness else now

    def advance(
        saved: Any,
        ring: Any,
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
        table, words = new_table(), new_words()
        lanes = 1 if width == 1 else min(saved.shape[1], width)
        for row in range(height):
            for lane in range(lanes):
                table[row, lane] = saved[row, lane]
        if start == 0:
            for lane in range(lanes):
                prepare(table, lane, tables, Clock(0, dt, 0.0))
                sense(table, lane, tables, Clock(0, dt, 0.0))
            fill_history(table, lanes, ring)
        due = int(sample * stride)  # the step before the next sample, or at it

        for step in range(start, stop):
            for source in range(size.normal):
                if step % block == 0:
                    draw_block(generators[source], words, normals[source], lanes)
                first = place(step, block, lanes)
                for lane in range(lanes):
                    table[at.normal + source, lane] = normals[source, uint64(first + lane)]

            for stage in range(stages):
                clock = Clock(step, dt, (step + shares[stage]) * dt)
                for lane in range(lanes):
                    sense(table, lane, tables, clock)
                delay(table, lanes, ring, step, stage)
                if size.held and stage == 0:
                    for lane in range(lanes):
                        decide(table, lane, tables, clock)
                if stage == 0 and step >= due:
                    for lane in range(lanes):
                        for signal in range(size.output):
                            table[at.previous + signal, lane] = table[at.output + signal, lane]
                        observe(table, lane, tables, clock)
                    if step >= sample * stride:
                        written = lanes if width == 1 else len(out[0])
                        record(table, written, out, sample - first_sample, step - sample * stride)
                        sample += 1
                        due = int(sample * stride)
                if width == 1 and stage == 0 and not is_sound(table, 0, tables, clock):
                    break
                for lane in range(lanes):
                    runs = width == 1 or table[at.failed_at, lane] == math.inf
                    if width > 1 and stage == 0:
                        runs &= is_sound(table, lane, tables, clock)
                        ends = math.inf if runs else clock.time
                        table[at.failed_at, lane] = min(table[at.failed_at, lane], ends)
                    move(table, lane, tables, clock, stage, runs)
            else:
                continue
            table[at.failed_at, 0] = step * dt  # a trial on its own just stops: it needs no mask
            break

        for row in range(height):
            for lane in range(lanes):
                saved[row, lane] = table[row, lane]

    return advance
