"""ARMA(2, 2) on 400 points, beside statsmodels and statsforecast. One core.

statsforecast pins an older pandas, so it runs in an environment of its own, which the first run
creates. Every library's coefficients are scored by the same function.
"""

import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.innovations.arma_innovations import arma_innovations
from timing import best_times, show

ENVIRONMENT = Path(__file__).resolve().parents[1] / ".venv" / "statsforecast"
LENGTH, COUNT, REPEATS = 400, 20, 3
TIE = 1e-3  # in log-likelihood
MODELS = {
    "linear position": ([1.614, -0.660], [0.966, 0.320]),
    "linear velocity": ([1.336, -0.587], [0.079, -0.166]),
    "switched position": ([1.780, -0.808], [0.981, 0.342]),
    "switched velocity": ([1.377, -0.553], [0.253, -0.040]),
    "roots near the circle": ([1.89, -0.891], [1.7, 0.95]),
    "white noise": ([], []),
}


def serve_statsforecast():
    """Answer each line of series with a line of coefficients."""
    from statsforecast.models import ARIMA

    def fit(series):
        try:
            return list(ARIMA((2, 0, 2), include_mean=False).fit(series).model_["coef"].values())
        except ValueError:  # it fails on some series with roots near the circle
            return None

    for line in sys.stdin:
        print(json.dumps(list(map(fit, np.array(json.loads(line))))), flush=True)


def start_statsforecast():
    python = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
    if subprocess.run([python, "-c", "import statsforecast, rich"], capture_output=True).returncode:
        subprocess.run([python, "-m", "pip", "install", "-q", "statsforecast", "rich"], check=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([python, __file__, "--statsforecast"], **pipes)


def log_likelihood(series, coefficients):
    """The exact likelihood at the best variance, less a constant. A failed fit has none."""
    if coefficients is None:
        return -np.inf
    ar, ma = np.split(np.array(coefficients), 2)
    if np.abs(np.roots([1, *-ar])).max() >= 1:
        return -np.inf
    errors, variances = arma_innovations(series, ar, ma)
    return -(LENGTH * np.log(np.mean(errors**2 / variances)) + np.log(variances).sum()) / 2


def compare(name, batch, server):
    """A row of times and a row of likelihoods."""
    from motorloop.analysis.arma import fit_arma

    request, found = json.dumps(batch.tolist()), {}

    def statsmodels():
        fits = (ARIMA(series, order=(2, 0, 2), trend="n").fit() for series in batch)
        found["statsmodels"] = [fit.params[:4] for fit in fits]

    def statsforecast():  # passing the series takes about 1% of this time
        print(request, file=server.stdin, flush=True)
        found["statsforecast"] = json.loads(server.stdout.readline())

    contenders = {
        "each": lambda: [fit_arma(series, remove_mean=False, threads=1) for series in batch],
        "batch": lambda: fit_arma(batch, remove_mean=False, threads=1),
        "statsmodels": statsmodels,
        "statsforecast": statsforecast,
    }
    ms = {who: 1e3 * time / COUNT for who, time in best_times(contenders, REPEATS).items()}
    times = [name, f"{ms['each']:.3f}", f"{ms['batch']:.3f}"]
    times += [f"{ms[peer]:.1f} ({ms[peer] / ms['each']:.0f}×)" for peer in found]

    fit, likelihoods = fit_arma(batch, remove_mean=False), [name]
    ours = np.array(list(map(log_likelihood, batch, np.hstack([fit.ar, fit.ma]))))
    for coefficients in found.values():
        lead = ours - list(map(log_likelihood, batch, coefficients))
        counts = (lead > TIE).sum(), (abs(lead) <= TIE).sum(), (lead < -TIE).sum()
        likelihoods += [" / ".join(map(str, counts)), f"{lead.min():+.1e}"]
    return times, likelihoods


def main():
    from motorloop.analysis.arma import simulate_arma

    rows = []
    with start_statsforecast() as server:
        for seed, (name, model) in enumerate(MODELS.items()):
            batch = simulate_arma(*model, 1.0, LENGTH, trials=COUNT, seed=seed)
            rows.append(compare(name, batch / batch.std(axis=1, keepdims=True), server))
    times, likelihoods = zip(*rows, strict=True)
    header = ["series", "ours, per call", "ours, batched", "statsmodels", "statsforecast"]
    show("Milliseconds a fit, and the ratio to ours per call", header, times)
    header = ["series", "statsmodels", "least lead", "statsforecast", "least lead"]
    show("Our log-likelihood: higher (or the peer failed) / equal / lower", header, likelihoods)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="statsmodels|statsforecast")
    serve_statsforecast() if "--statsforecast" in sys.argv else main()
