"""Fitting one person's three one-minute trials: motorloop against pyABC on the same simulator.

pyABC gets our priors, simulator and summaries. It stops at the first generation whose interval
score is as good as ours, which favours it, or after `--simulations`; the ratio is then a lower
bound. `--prepare` also times a fresh preparation. That takes minutes, as does the first run if the
cache holds none.
"""

import argparse
import logging
import os
import tempfile
import time
from functools import partial
from inspect import signature
from itertools import chain, islice
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyabc
from pyabc.inference_util import evaluate_proposal, generate_valid_proposal
from pyabc.weighted_statistics import weighted_quantile
from timing import best_times, peak_megabytes, show

from motorloop.fit import calibration, stance
from motorloop.fit.describing import describe, summaries_of
from motorloop.fit.posterior import QUANTILES
from motorloop.fit.problem import SPECIAL_SHARE

PROBLEM, SCORED = stance.PROBLEM, ["p_over_mgh", "d_over_mgh", "delay_s", "on_fraction"]
TRIALS, DURATION, POPULATION, BATCH = 3, 60, 300, 512
SIZES = 27  # the first summaries are amplitudes and their ratios


def interval_score(truth, table):
    rows = table.loc[SCORED].assign(
        truth=[truth[name] for name in SCORED], shrinkage=0, identified=0
    )
    return calibration.scores(PROBLEM, rows.rename_axis("parameter").reset_index())[
        "interval_score"
    ].mean()


def values_of(uniform):
    """From pyABC's independent uniform numbers to our priors, with their single values."""
    values = {}
    for name in PROBLEM.fitted:
        prior = PROBLEM.priors[name]
        value = prior.range.from_unit(
            np.maximum(uniform[name] - prior.at_low, 0) / (1 - prior.at_low)
        )
        is_special = uniform["kind"] < SPECIAL_SHARE
        values[name] = np.where(is_special, PROBLEM.special_case.get(name, value), value)
    return values


class BatchSampler(pyabc.sampler.Sampler):
    """Simulates many proposals at once. One at a time would cost pyABC several times as much."""

    def __init__(self, height):
        super().__init__()
        self.height, self.random, self.current = height, np.random.default_rng(0), None

    def model(self, _):
        return {"summaries": self.current}

    def sample_until_n_accepted(self, n, simulate_one, t, **_):
        settings = simulate_one.keywords
        if "transitions" in settings:
            steps = generate_valid_proposal, evaluate_proposal
            propose, judge = (partial(step, **settings_for(step, settings)) for step in steps)
        else:  # the first sample, from the prior, only scales the distance

            def propose():
                return 0, settings["parameter_priors"][0].rvs()

            def judge(model, parameters):
                return pyabc.Particle(model, parameters, 1.0, self.model(None), np.inf, True)

        sample, self.nr_evaluations_ = self._create_empty_sample(), 0
        while sample.n_accepted < n:
            proposals = [propose() for _ in range(BATCH)]
            self.nr_evaluations_ += BATCH
            for place, summaries in self.survivors([dict(p) for _, p in proposals]):
                self.current = summaries
                if sample.n_accepted < n:
                    sample.append(judge(*proposals[place]))
        return sample

    def survivors(self, proposals):
        known = {"height_m": np.full(BATCH, self.height)}
        values = values_of(pd.DataFrame(proposals)) | known

        def pooled(run):
            summaries = summaries_of(PROBLEM, run, {"height_m": self.height})[0].mean(axis=1)
            return zip(run["trial"].values, logged(summaries), strict=True)

        duration = PROBLEM.usual_windows * PROBLEM.window
        return chain(*PROBLEM.simulate(values, duration, self.random, pooled))


def settings_for(step, settings):
    return {name: value for name, value in settings.items() if name in signature(step).parameters}


def logged(summaries):
    """Sizes as logarithms, as our networks get them."""
    summaries[..., :SIZES] = np.log(summaries[..., :SIZES])
    return summaries.astype(float)


def run_pyabc(truth, runs, target, limit):
    """Its seconds, simulations and interval score, once it reaches the target or the limit."""
    began, sampler = time.perf_counter(), BatchSampler(height := truth["height_m"])
    seen = [describe(PROBLEM, run, {"height_m": height})[0].summaries for run in runs]
    prior = pyabc.Distribution(**{name: pyabc.RV("uniform") for name in (*PROBLEM.fitted, "kind")})
    distance = pyabc.AdaptivePNormDistance(p=1, scale_function=pyabc.distance.mad)
    abc = pyabc.ABCSMC(sampler.model, prior, distance, POPULATION, sampler=sampler)
    abc.new("sqlite://", {"summaries": logged(np.mean(seen, axis=0))})
    score, run_generation = np.inf, abc.run_generation

    def scored_generation(t):
        nonlocal score
        result = run_generation(t)
        particles, weights = abc.history.get_distribution()
        rows = {
            name: {end: weighted_quantile(v, weights, alpha=q) for end, q in QUANTILES.items()}
            for name, v in values_of(particles).items()
        }
        score = interval_score(truth, pd.DataFrame.from_dict(rows, "index"))
        return result | {"successful": score > target}

    abc.run_generation = scored_generation
    history = abc.run(max_total_nr_simulations=limit)
    return time.perf_counter() - began, history.total_nr_simulations, score


def timed_preparation():
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, MOTORLOOP_CACHE=folder):
        began = time.perf_counter()
        fitter = stance.prepare()
    print(f"Preparation: {time.perf_counter() - began:.0f} s, {peak_megabytes():.0f} MB at most")
    return fitter


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=50_000)
    parser.add_argument("--people", type=int, default=3)
    parser.add_argument("--prepare", action="store_true")
    options = parser.parse_args()
    logging.getLogger("ABC").setLevel(logging.ERROR)
    np.random.seed(0)  # noqa: NPY002 (pyABC draws from the global generator)
    fitter, rows = timed_preparation() if options.prepare else stance.prepare(), []
    cases = calibration.simulated(PROBLEM, TRIALS, DURATION, seed=1)
    for person, (truth, runs) in enumerate(islice(cases, options.people), 1):

        def ours(runs=runs, height=truth["height_m"]):
            return fitter.fit(runs, height_m=height).table

        seconds, score = best_times({"ours": ours})["ours"], interval_score(truth, ours())
        theirs, simulations, their_score = run_pyabc(truth, runs, score, options.simulations)
        ratio = f"{'' if their_score <= score else 'over '}{theirs / seconds:,.0f}×"
        cells = f"{seconds:.3f}", f"{score:.2f}", f"{simulations:,}", f"{theirs:.1f}"
        rows.append([str(person), *cells, f"{their_score:.2f}", ratio])
    header = ["person", "ours (s)", "our score", "pyABC's simulations", "its time (s)", "its score"]
    show("One person, on one core", [*header, "ratio"], rows)


if __name__ == "__main__":
    main()
