# %% [markdown]
# # Crashes and retries
#
# An *ack* tells the broker to forget a message. What a crash costs depends on whether the ack had gone out,
# and on whether the task's work had been committed. Four profiles cover the usual Celery settings:
#
# | Profile | Settings | What dies |
# |---|---|---|
# | A | Early ack, the default | The whole worker |
# | B | `task_acks_late` | The child that runs the task |
# | C | `task_acks_late` and `task_reject_on_worker_lost` | The child |
# | D | The same | The whole worker, just after the commit |
#
# **Predict first:** which of them lose the task, and which do its work twice?

# %%
import matplotlib.pyplot as plt
import pandas as pd

import acksim

profiles = {letter: acksim.run(f"profile-{letter.lower()}") for letter in "ABCD"}
counts = ["published", "succeeded", "lost", "unfinished", "failed", "redeliveries", "duplicate_effects"]
pd.concat({letter: result.set_index("cell")[counts] for letter, result in profiles.items()}).astype(int)

# %% [markdown]
# B surprises most people: late ack is on, and the task is lost all the same. `explain` gives the setting
# behind each step.

# %%
print(acksim.explain("profile-b", 2).text)

# %% [markdown]
# ## Requeueing trades loss for duplicates
#
# In D the worker dies between the commit and the ack. The broker cannot know that the work was done, so it
# delivers the message again. Only a unique key in the store stops the second effect.

# %%
profiles["D"].timeline()

# %% [markdown]
# ## A retry is not a redelivery
#
# A *retry* is a new message that the task publishes, with a counter that `max_retries` reads. A *redelivery*
# is the old message again, and its counter stands still. Both tasks below have `max_retries = 3`.

# %%
flaky = acksim.attempts("flaky-task").query("cell == 'retries used up' and task == 'flaky'")
poison = acksim.attempts("profile-c", set={"until": "8s"}).query("cell == 'poison' and message == 2")

figure, axes = plt.subplots(figsize=(8, 3))
axes.plot(flaky.started, flaky.retries, "o", label=f"raises an exception: {len(flaky)} executions")
axes.plot(poison.started, poison.retries, "|", label=f"kills its child: {len(poison)} and counting")
axes.axhline(3, color="grey", linestyle=":", label="max_retries")
axes.set(xlabel="Start of the execution (s)", ylabel="Its retries counter", yticks=range(4))
axes.legend()
plt.show()

# %% [markdown]
# Only something that counts *executions* ends that loop: a quarantine in the task, as in profile C's third
# case, or a quorum queue's delivery limit.
#
# ## How often does it matter?
#
# Let a worker be killed about once a minute under steady load, and compare the ack settings.

# %%
late = {"task_acks_late": True, "task_reject_on_worker_lost": True}
service = {
    "queues": {"jobs": {}},
    "tasks": {
        "job": {"count": 10_000, "arrivals": {"poisson": "4/s"}, "duration": "1s", "commit_at": "600ms"}
    },
    "workers": {"w": {"kind": "celery", "count": 2, "concurrency": 4, "restart_after": "5s"}},
    "faults": [{"worker": "w1", "every": {"exponential": "1m"}, "signal": "KILL"}],
    "cases": [
        {"name": "early ack"},
        {"name": "late ack", "set": {"workers.w.settings": late}},
        {"name": "late ack, unique key", "set": {"workers.w.settings": late, "tasks.job.unique_key": True}},
    ],
}
harm = acksim.run(service, replications=20)

shown = ["lost", "duplicate_effects"]
bars = harm.set_index("cell")[shown]
axes = bars.plot.barh(xerr=(harm.high[shown] - harm[shown]).set_axis(bars.index), figsize=(8, 3))
axes.set(xlabel="Of 10,000 tasks", ylabel="")
for container in axes.containers[1::2]:
    axes.bar_label(container, fmt="%.0f", padding=4)
axes.margins(x=0.1)
axes.invert_yaxis()
plt.show()

# %% [markdown]
# A simulation meets only the crashes that happen to be drawn. `check` tries a crash at every point of a
# message's life, and names the settings that close each gap.

# %%
print(acksim.check("profile-a").text)

# %% [markdown]
# ## Exercises
#
# 1. Stop the poison loop without touching the task. Make the queue a quorum queue, and give it an
#    `x-delivery-limit` of 2. How often does message 2 run?
#
#    <details><summary>Answer</summary>Three times: a limit of L allows L + 1 deliveries. Set
#    <code>"queues.jobs.type": "quorum"</code> and <code>"queues.jobs.arguments.x-delivery-limit": 2</code>.
#    </details>

# %%
changes = {"until": "8s"}
len(acksim.attempts("profile-c", set=changes).query("cell == 'poison' and message == 2"))

# %% [markdown]
# 2. The task of profile D also sends an email, 100 ms into its work. Does the unique key prevent a second
#    email? Set `"tasks.job.external": {"at": "100ms"}`.
#
#    <details><summary>Answer</summary>No. The key guards only the store. The email needs an idempotency key
#    of its own: add <code>"idempotent": True</code>.</details>

# %%
changes = {}
acksim.run("profile-d", set=changes)[["cell", "duplicate_effects", "duplicate_external_effects"]]
