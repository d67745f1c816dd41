# %% [markdown]
# # The prefetch matrix
#
# Thirty jobs are published at once. Two in three take 200 ms and every third takes 2 s. *Prefetch* is how
# many unacknowledged messages the broker lets one worker hold, running or not.
#
# **Predict first:** with three workers, is the last job done sooner at prefetch 1 or at prefetch 10?

# %%
import matplotlib.pyplot as plt

import acksim

matrix = acksim.run("prefetch-matrix")
matrix[["cell", "elapsed", "throughput", "latency_p50", "latency_p95"]].round(2)

# %% [markdown]
# At prefetch 10, three workers are hardly faster than one. The timeline shows why. Hover over a bar, or
# click a message to read its story.

# %%
matrix.timeline()

# %% [markdown]
# The broker deals messages out in turn to every worker that has room. It knows nothing of how long they
# take, and it takes none back. With room for ten each, all thirty are dealt at once, and every third one
# lands on `w3`.
#
# ## The median improves while the tail gets worse
#
# The attempts table has one row for each execution, so any statistic is a line of pandas.

# %%
attempts = matrix.attempts()
attempts["latency"] = attempts.finished - attempts.published

figure, axes = plt.subplots(figsize=(8, 3.5))
for cell, style in [("1 worker", ":"), ("prefetch 1", "-"), ("prefetch 10", "--")]:
    axes.ecdf(attempts.latency[attempts.cell == cell], label=cell, linestyle=style)
axes.set(xlabel="Latency (s)", ylabel="Share of messages done")
axes.legend()
plt.show()

# %% [markdown]
# Under prefetch 10 the twenty short jobs never wait behind a long one, so p50 halves. A dashboard that
# shows only the median would call it an improvement.
#
# ## The order decides
#
# `prefetch-matrix-flipped` has the same workers, but every *fifth* job is the long one.

# %%
figure, axes = plt.subplots(figsize=(8, 3.5))
for example, label, marker in [
    ("prefetch-matrix", "every third job is long", "o"),
    ("prefetch-matrix-flipped", "every fifth job is long", "s"),
]:
    scenario = acksim.Scenario(example).to_dict()
    del scenario["cases"]
    swept = acksim.sweep(scenario, {"workers.w.prefetch": range(1, 13)})
    axes.plot(swept["workers.w.prefetch"], swept.elapsed, marker=marker, label=label)
axes.set(xlabel="Prefetch", ylabel="Time until all are done (s)", ylim=0)
axes.legend()
plt.show()

# %% [markdown]
# No prefetch is best for every order. Real traffic has no fixed order, so draw the jobs at random and
# replicate. The bands are 95% confidence intervals.

# %%
random_jobs = {
    "queues": {"jobs": {}},
    "tasks": {
        "job": {
            "count": 2000,
            "arrivals": {"poisson": "3/s"},
            "duration": {"mixture": [{"weight": 2, "time": "200ms"}, {"weight": 1, "time": "2s"}]},
        }
    },
    "workers": {"w": {"count": 3}},
}
swept = acksim.sweep(random_jobs, {"workers.w.prefetch": [1, 2, 3, 5, 10, 30, 100]}, replications=20)

figure, axes = plt.subplots(figsize=(8, 3.5))
prefetch = swept["workers.w.prefetch"]
for metric, marker in [("latency_p95", "o"), ("latency_p50", "s")]:
    axes.plot(prefetch, swept[metric], marker=marker, label=metric)
    axes.fill_between(prefetch, swept.low[metric], swept.high[metric], alpha=0.2)
axes.set(xlabel="Prefetch", ylabel="Latency (s)", xscale="log", ylim=0)
axes.set_xticks(prefetch, prefetch)
axes.legend()
plt.show()

# %% [markdown]
# ## Exercises
#
# 1. Prefetch 1 has a price: each job waits for a round trip to the broker. Below, jobs take 4 ms and the
#    broker is 50 ms away. What is the smallest prefetch that keeps the worker busy?
#
#    <details><summary>Answer</summary>About 25. The window must cover the job and the round trip, which
#    gives (4 + 100) / 4 = 26; overheads make each job a little longer than 4 ms.</details>

# %%
far_away = {
    "broker": {"network_delay": "50ms"},
    "queues": {"jobs": {}},
    "tasks": {"job": {"count": 5000, "duration": "4ms"}},
    "workers": {"w": {}},
}
acksim.sweep(far_away, {"workers.w.prefetch": [1, 10]})[["workers.w.prefetch", "workers.w.utilization"]]

# %% [markdown]
# 2. Keep prefetch 10 and the original order, and change only the number of workers. Is it better to have two
#    or three?
#
#    <details><summary>Answer</summary>Two: they finish in about 16 s and three in 20 s. With two, the long
#    jobs fall on both workers.</details>

# %%
changes = {"workers.w.count": 3, "workers.w.prefetch": 10}
acksim.run("prefetch-matrix", set=changes)[[*changes, "elapsed"]].head(1)
