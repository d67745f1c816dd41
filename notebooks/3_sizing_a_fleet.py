# %% [markdown]
# # Sizing a fleet
#
# A Celery service gets 40 tasks a second. Most take about 250 ms, and one in 25 takes seconds. Each worker
# has two children. How many workers keep the 95th percentile of latency under 2 s?
#
# ## Start with arithmetic
#
# `estimate` applies queueing theory, and puts a simulation beside it. It gives the floor: how many slots the
# work needs.

# %%
import matplotlib.pyplot as plt
import numpy as np

import acksim

print(acksim.estimate("fleet").text)

# %% [markdown]
# Twelve workers are 67% busy, so nine is the floor. How many more it takes depends on the tail: under
# Celery's defaults each worker holds a line of its own, in which quick tasks wait behind a slow one.
#
# ## Sweep
#
# A sweep runs every combination. All cells see the same arrivals and durations, so a difference between two
# of them is the setting's and not luck.

# %%
COUNT = "workers.w.count"
MULTIPLIER = "workers.w.settings.worker_prefetch_multiplier"
LATE = "workers.w.settings.task_acks_late"

swept = acksim.sweep("fleet", {COUNT: range(9, 21), MULTIPLIER: [1, 4], LATE: [False, True]})

figure, axes = plt.subplots(figsize=(8, 4))
for (multiplier, late), rows in swept.groupby([MULTIPLIER, LATE]):
    label = f"multiplier {multiplier}, {'late' if late else 'early'} ack"
    axes.plot(rows[COUNT], rows.latency_p95, "o-" if late else "s--", label=label)
    low, high = swept.low.latency_p95[rows.index], swept.high.latency_p95[rows.index]
    axes.fill_between(rows[COUNT], low, high, alpha=0.15)
axes.axhline(2, color="grey", linestyle=":", label="target")
axes.set(xlabel="Workers", ylabel="Latency p95 (s)", ylim=0)
axes.legend()
plt.show()

# %% [markdown]
# Multiplier 1 does more than eight further workers. It still parks work under early ack, where a running
# task has left the window and so each child has one more behind it. With late ack it parks nothing.
#
# ## Let `tune` search
#
# The scenario's `[tune]` table asks for the fewest workers that meet the target and lose no task. `tune`
# confirms its answer on fresh seeds, and confirms `lost = 0` by trying every crash point.

# %%
print(acksim.tune("fleet").text)

# %% [markdown]
# ## What if traffic grows?
#
# Each square is the p95 for one rate and one fleet, with late ack and multiplier 1. Those that meet the
# target are outlined.

# %%
RATE = "tasks.job.arrivals.poisson"
rates, counts = range(30, 70, 5), range(8, 19)
grid = acksim.sweep(
    "fleet", {RATE: [f"{rate}/s" for rate in rates], COUNT: counts}, set={MULTIPLIER: 1, LATE: True}
)
p95 = grid.latency_p95.to_numpy().reshape(len(rates), len(counts))

figure, axes = plt.subplots(figsize=(8, 4))
squares = axes.pcolormesh(counts, rates, p95, norm="log", cmap="YlOrRd")
for (row, column), seconds in np.ndenumerate(p95):
    box = {"fill": False} if seconds < 2 else None
    text = f"{seconds:.1f}" if seconds < 10 else f"{seconds:.0f}"
    colour = "white" if squares.norm(seconds) > 0.6 else "black"
    axes.text(counts[column], rates[row], text, ha="center", va="center", color=colour, bbox=box)
axes.set(xlabel="Workers", ylabel="Tasks a second", xticks=counts, title="Latency p95 (s)")
plt.show()

# %% [markdown]
# Where the fleet is too small the backlog grows for as long as tasks arrive, so those figures say only how
# long the run was. The column `backlog_grows` marks them.
#
# ## Exercises
#
# 1. Keep Celery's defaults, but send the slow tasks to a queue and to workers of their own. Can twelve
#    workers in all now meet the target? Vary the two counts.
#
#    <details><summary>Answer</summary>Yes. With seven for the quick tasks and five for the slow ones, no
#    quick task waits behind a slow one. Look at <code>tasks.slow.latency_p95</code> too: the slow tasks are
#    only 4% of all, so the overall p95 hardly sees them.</details>

# %%
split = {
    "queues": {"quick": {}, "slow": {}},
    "tasks": {
        "quick": {"queue": "quick", "arrivals": {"poisson": "38.4/s"}, "duration": {"exponential": "250ms"}},
        "slow": {"queue": "slow", "arrivals": {"poisson": "1.6/s"}, "duration": {"exponential": "4s"}},
    },
    "workers": {
        "quick": {"kind": "celery", "queues": ["quick"], "concurrency": 2, "count": 5},
        "slow": {"kind": "celery", "queues": ["slow"], "concurrency": 2, "count": 7},
    },
    "until": "5m",
}
acksim.run(split, replications=5)[["latency_p95", "tasks.quick.latency_p95", "tasks.slow.latency_p95"]]

# %% [markdown]
# 2. Ask `tune` for a p95 under 900 ms: `require={"latency_p95": "<900ms"}`. Why can no fleet give that?
#
#    <details><summary>Answer</summary>The work alone has a p95 of about 1 s, and latency includes the work.
#    Set the target on <code>wait_p95</code>, which more workers can lower.</details>
