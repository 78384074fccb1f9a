"""The stepper. It advances a batch of trials together, with the trials in the innermost loops.

Each trial has a lane: a column of the table. Parts work on `cell`, a copy of one lane that LLVM
keeps in registers. The loops over lanes have no early exit, so the parts' scalar code is vectorised
as it stands. A trial that has failed stays in its lane, frozen.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from motorloop.engine.delay import build_delay_line
from motorloop.engine.intrinsics import row_copier, stack_array
from motorloop.engine.jit import inline
from motorloop.engine.layout import Clock, Layout
from motorloop.engine.random import block_steps, draw_block, place
from motorloop.engine.schemes import Scheme

VECTOR = 8  # the lanes of a batch are a multiple of this, unless there is only one


class Lanes(NamedTuple):
    """What a stepper may assume of its trials. What they share is read once, not in each lane."""

    width: int
    parameters_differ: bool
    delays_differ: bool


def build_stepper(
    phases: dict[str, Any], layout: Layout, scheme: Scheme, kind: Lanes
) -> Callable[..., None]:
    """The function that advances a batch. All that it encloses is constant when it is compiled."""
    prepare, sense, decide, observe = (phases[n] for n in ("prepare", "sense", "decide", "observe"))
    at, size, height = layout.firsts, layout.sizes, layout.height
    (width, parameters_differ, delays_differ), block = kind, block_steps(kind.width)
    shares, stages = scheme.shares, scheme.stages
    new_table, new_cell = stack_array((height, width)), stack_array((height,))
    new_words = stack_array((4 * size.normal, width), "uint64")
    fill_history, remember, recall = build_delay_line(layout, scheme)
    is_sound, move = _build_motion(phases, layout, scheme)

    varying = [*range(at.state, at.history)]
    varying += range(at.parameter, at.lag) if parameters_differ else ()
    varying += range(at.lag, at.state) if delays_differ else ()
    load, load_all = (row_copier(rows, to_table=False) for rows in (varying, range(height)))
    store = row_copier(range(at.state, at.output if stages > 1 else at.start), to_table=True)
    store_outputs = row_copier(range(at.output, at.history), to_table=True)
    store_all = row_copier(range(height), to_table=True)

    @inline
    def take_noise(cell: Any, normals: Any, step: int, lanes: int, lane: int) -> None:
        for source in range(size.normal):
            cell[at.normal + source] = normals[source, uint64(place(step, block, lanes) + lane)]

    @inline
    def take_stage(cell: Any, tables: Any, clock: Clock, stage: int, is_watched: bool) -> None:
        is_running = cell[at.failed_at] == math.inf
        if stage == 0:
            decide(cell, tables, clock)
            if is_watched:
                for signal in range(size.output):
                    cell[at.previous + signal] = cell[at.output + signal]
                observe(cell, tables, clock)
            goes_on = is_sound(cell, tables, clock)
            if is_running and not goes_on:
                cell[at.failed_at], is_running = clock.time, False
        if width > 1:
            move(cell, tables, clock, stage, is_running)
        elif is_running:  # for a trial on its own, a branch is quicker than a mask
            move(cell, tables, clock, stage, True)

    @inline
    def record(table: Any, out: Any, sample: int, lateness: float) -> None:
        """Write a sample that was due `lateness` steps ago."""
        for signal in range(size.output):
            samples = out[signal]
            for lane in range(1 if width == 1 else len(samples)):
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
        table, cell, words = new_table(), new_cell(), new_words()
        lanes = 1 if width == 1 else min(saved.shape[1], width) // VECTOR * VECTOR
        for lane in range(lanes):
            load_all(cell, saved, lane)
            if start == 0:
                prepare(cell, tables, Clock(0, dt, 0.0))
                sense(cell, tables, Clock(0, dt, 0.0))
                fill_history(cell, ring, lanes, lane)
            store_all(cell, table, lane)
            for word in range(len(words)):
                words[word, lane] = generators[word, lane]

        due = int(sample * stride)  # the step at the next sample, or just before it
        for step in range(start, stop):
            if step % block == 0:
                for source in range(size.normal):
                    draw_block(words, source, normals[source], lanes)
            for stage in range(stages):
                clock = Clock(step, dt, (step + shares[stage]) * dt)
                for lane in range(lanes):
                    load(cell, table, lane)
                    take_noise(cell, normals, step, lanes, lane)
                    sense(cell, tables, clock)
                    remember(cell, ring, step, stage, lanes, lane)
                if stage == 0 and step >= due:
                    for lane in range(lanes):
                        load(cell, table, lane)
                        take_noise(cell, normals, step, lanes, lane)
                        recall(cell, ring, step, stage, lanes, lane)
                        take_stage(cell, tables, clock, 0, True)
                        store(cell, table, lane)
                        store_outputs(cell, table, lane)
                else:
                    for lane in range(lanes):
                        load(cell, table, lane)
                        take_noise(cell, normals, step, lanes, lane)
                        recall(cell, ring, step, stage, lanes, lane)
                        take_stage(cell, tables, clock, stage, False)
                        store(cell, table, lane)
            if step >= due and step >= sample * stride:
                record(table, out, sample - first_sample, step - sample * stride)
                sample += 1
                due = int(sample * stride)
        for lane in range(lanes):
            load_all(cell, table, lane)
            store_all(cell, saved, lane)
            for word in range(len(words)):
                generators[word, lane] = words[word, lane]

    return advance


def _build_motion(phases: dict[str, Any], layout: Layout, scheme: Scheme) -> tuple[Any, Any]:
    """Two functions of one lane: whether it may go on, and its states after a stage."""
    check, differentiate, leap = phases["check"], phases["differentiate"], phases["leap"]
    at, size = layout.firsts, layout.sizes
    # As arrays: indexing a tuple can raise, and a loop that can raise is not vectorised.
    shares, weights, stages = np.array(scheme.shares), np.array(scheme.weights), scheme.stages

    @inline
    def is_sound(cell: Any, tables: Any, clock: Clock) -> bool:
        total = -0.0
        for row in range(at.state, at.held):
            total += cell[row]
        return (total - total == 0) & (not check(cell, tables, clock))  # finite, and not failed

    @inline
    def move(cell: Any, tables: Any, clock: Clock, stage: int, is_running: bool) -> None:
        is_last = stage == stages - 1
        if stage == 0:
            leap(cell, tables, clock)
        differentiate(cell, tables, clock)
        for state in range(size.state):
            rate = cell[at.rate + state]
            start, slope = cell[at.state + state], weights[stage] * rate
            if stage > 0:
                start, slope = cell[at.start + state], slope + cell[at.slope + state]
            if not is_last:
                cell[at.start + state], cell[at.slope + state] = start, slope
                slope = shares[(stage + 1) % stages] * rate
            cell[at.state + state] = start + clock.dt * slope if is_running else start
        for state in range(size.stepped):
            old, new = cell[at.stepped + state], cell[at.next + state]
            cell[at.stepped + state] = new if is_last & is_running else old

    return is_sound, move
