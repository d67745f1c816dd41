# %% [markdown]
# # A prediction against a real run
#
# `validation/recorded/` holds runs of a real RabbitMQ with real workers. Each folder has the scenario that
# was run and an attempts table, in the format that acksim writes for its predictions.

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import acksim

RECORDED = Path("../validation/recorded/amqp")
folder = RECORDED / "matrix-X-w3-p10-4.2-classic"
scenario = folder / "scenario.toml"

real = pd.read_csv(folder / "attempts.csv")
predicted = acksim.attempts(scenario)

figure, axes = plt.subplots(figsize=(8, 3.5))
axes.plot(predicted.message, predicted.finished, "o", fillstyle="none", markersize=9, label="predicted")
axes.plot(real.message, real.finished, "+", label=f"measured, {real.run.nunique()} runs")
axes.set(xlabel="Message", ylabel="Finished at (s)")
axes.legend()
plt.show()

# %% [markdown]
# Real runs differ from one another, so "close" needs a yardstick. `validate` simulates the scenario on
# machines from quiet to busy, and asks whether the measurements stand out among those runs.

# %%
print(acksim.validate(scenario, folder / "attempts.csv").text)

# %% [markdown]
# ## When the scenario is wrong
#
# Suppose that we believed these workers to have prefetch 1. `validate` finds the first place where run and
# prediction part, and tries nearby scenarios for the likeliest cause.

# %%
mistaken = acksim.validate(scenario, folder / "attempts.csv", set={"workers.w.prefetch": 1})
print(mistaken.text)

# %% [markdown]
# Any prefetch from 10 up deals these thirty messages out alike, so the run cannot tell them apart.
#
# ## Calibration
#
# The next recordings have jobs of 5 ms and a broker that is far away. Say that we know neither the delay nor
# the overheads, and have measured only prefetch 1. `calibrate` fits them to that one recording.


# %%
def recording(prefetch):
    return RECORDED / f"short-rtt20-5ms-w1-p{prefetch}-4.2-classic"


guess = acksim.Scenario(recording(1) / "scenario.toml").changed({"broker.network_delay": "0s"})
calibration = acksim.calibrate(guess, recording(1) / "attempts.csv")
print(calibration.text)

# %% [markdown]
# A fit is worth what it predicts. The runs at prefetch 2 and 10 played no part in it.


# %%
def drain_rate(attempts):
    """Jobs a second, from the first start to the last finish of each run."""
    runs = attempts.groupby("run")
    return runs.size() / (runs.finished.max() - runs.started.min())


def predicted_rate(scenario, prefetch):
    return drain_rate(acksim.attempts(scenario, set={"workers.w1.prefetch": prefetch})).mean()


figure, axes = plt.subplots(figsize=(8, 3.5))
prefetches = range(1, 13)
for label, candidate, style in [("the guess", guess, ":"), ("calibrated", calibration.scenario, "-")]:
    axes.plot(prefetches, [predicted_rate(candidate, each) for each in prefetches], style, label=label)
measured = {each: drain_rate(pd.read_csv(recording(each) / "attempts.csv")).median() for each in (1, 2, 10)}
axes.plot(measured.keys(), measured.values(), "ko", label="measured")
axes.set(xlabel="Prefetch", ylabel="Jobs a second", ylim=0)
axes.legend()
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. State the matrix's jobs a fifth shorter than they were: `["160ms", "160ms", "1600ms"]`. Which cause does
#    `validate` name, and does the order of the messages change?
#
#    <details><summary>Answer</summary>That the jobs took 25% longer than stated. The order stays, because
#    all thirty messages are dealt out before the first one ends.</details>

# %%
changes = {"tasks.job.duration": ["200ms", "200ms", "2s"]}
acksim.validate(scenario, folder / "attempts.csv", set=changes).ok

# %% [markdown]
# 2. Make a recording of your own. In a terminal, `acksim-lab run profile-d --output mine` starts a private
#    RabbitMQ and kills a real Celery worker just after a commit. Then pass the folder to `acksim.validate`,
#    and find the two executions of message 2 in its `attempts.csv`.
