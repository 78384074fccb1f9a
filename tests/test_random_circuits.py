"""Random small circuits, run by the kernel and by plain Python."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import motorloop as ml

DT, STEPS = 0.01, 40
CURVES = {
    "linear": lambda u: u,
    "smooth": lambda u: np.tanh(u) + 0.1 * np.cos(u[::-1]),
    "clipped": lambda u: np.clip(u, -0.4, 0.7),
    "switched": lambda u: u if u[0] * u[1] > 0.01 else -0.5 * np.abs(u),
}


class Unit(ml.Block):
    a: ml.Matrix
    direct: float
    curve: str

    states = {"x": 2}

    def rate(self, x, first, second, time):
        return self.a @ x + CURVES[self.curve](first - second) + math.sin(3 * time)

    def y(self, x, first):
        return x + self.direct * first


class Flowing(Unit):
    def derivative(self, rate):
        return rate


class Stepped(Unit):
    def step(self, x, rate, dt):
        return x + dt * rate


class Clocked(Unit):
    period: float = 3 * DT

    clock = "period"

    def step(self, x, rate, tick):
        return x + 0.03 * rate / (1 + tick % 2)


class Body(ml.Plant):
    states = {"z": 2}
    commands = {"u": 2}

    def derivative(self, z, u):
        return u - z


@st.composite
def circuits(draw):
    """Blocks, and for each port its source and its delay in steps. `first` feeds through."""
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    names = [f"b{n}" for n in range(draw(st.integers(1, 4)))]
    blocks, ports = {}, {"plant.u": (names[-1], draw(st.integers(0, 3)))}
    for place, name in enumerate(names):
        kind, curve = (
            draw(st.sampled_from([Flowing, Stepped, Clocked])),
            draw(st.sampled_from([*CURVES])),
        )
        blocks[name] = kind(random.uniform(-1, 1, (2, 2)), random.uniform(-0.5, 0.5), curve)
        first = draw(st.sampled_from(["plant", *names]))
        is_earlier = first in ("plant", *names[:place])
        ports[f"{name}.first"] = first, draw(st.integers(0 if is_earlier else 1, 4))
        ports[f"{name}.second"] = ["plant", *names][place], draw(st.integers(0, 4))
    return blocks, ports, {name: random.uniform(-1, 1, 2) for name in ["plant", *names]}


def plain_run(blocks, ports, states, method):
    """Each stage keeps its own past, which is the method of steps. The past before 0 is 0.3."""
    shares, weights = (
        ([0], [1]) if method == "euler" else ([0, 0.5, 0.5, 1], np.array([1, 2, 2, 1]) / 6)
    )
    past, held, rows = {}, {}, []
    for step in range(STEPS):
        rows.append(states["plant"])
        now, following, slopes = dict(states), {}, dict.fromkeys(states, 0.0)
        for stage, share in enumerate(shares):
            outputs = past[step, stage] = {"plant": now["plant"]}

            def read(port, step=step, stage=stage):
                source, delay = ports[port]
                return past[step - delay, stage][source] if step >= delay else np.full(2, 0.3)

            is_due = stage == 0 and step % 3 == 0
            for name, block in blocks.items():
                if is_due or not block.clock:
                    held[name] = block.y(now[name], read(f"{name}.first"))
                outputs[name] = held[name]
            rates = {"plant": read("plant.u") - now["plant"]}
            for name, block in blocks.items():
                inputs = read(f"{name}.first"), read(f"{name}.second")
                rate = np.asarray(block.rate(now[name], *inputs, (step + share) * DT))
                if isinstance(block, Flowing):
                    rates[name] = rate
                elif is_due if block.clock else stage == 0:
                    following[name] = block.step(now[name], rate, step // 3 if block.clock else DT)
            for name, rate in rates.items():
                slopes[name] = slopes[name] + weights[stage] * rate
                now[name] = states[name] + DT * [*shares, 0][stage + 1] * rate
        states = states | following | {name: states[name] + DT * slopes[name] for name in rates}
    return np.array(rows)


@given(circuits(), st.sampled_from(["euler", "rk4"]))
def test_the_kernel_agrees_with_plain_python(circuit, method):
    blocks, ports, states = circuit
    loop = ml.Loop(
        Body(),
        blocks=blocks,
        connections={port: "z" if s == "plant" else f"{s}.y" for port, (s, _) in ports.items()},
        delay={port: steps * DT for port, (_, steps) in ports.items()},
    )
    options = {
        "initial": {"z" if name == "plant" else f"{name}.x": x for name, x in states.items()},
        "history": {port.removeprefix("plant."): 0.3 for port in ports},
        "dt": DT,
        "method": method,
    }
    alone, among = (ml.simulate(loop, STEPS * DT, trials=n, **options)["z"] for n in (1, 19))
    assert alone[0].values == pytest.approx(plain_run(blocks, ports, states, method), abs=1e-12)
    np.testing.assert_array_equal(among[-1], alone[0])
