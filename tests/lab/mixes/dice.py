"""The draws of one mix. Its scenario states every time, so its replications differ only in their races."""

import itertools
import random


def ms(milliseconds):
    return f"{round(milliseconds)}ms"


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.tags = []  # What was drawn, for the mix's name.

    def chance(self, probability, tag=None):
        if (happens := self.random() < probability) and tag:
            self.tags.append(tag)
        return happens

    def pick(self, *choices):
        """A choice that the name tells."""
        self.tags.append(choice := self.choice(choices))
        return choice

    def time(self, least, most):
        return ms(self.randint(least, most))

    def durations(self, least=100, most=700):
        return [self.time(least, most) for _ in range(6)]

    def arrivals(self, count, rate=None):
        """Poisson's, with `rate` a second."""
        rate = rate or self.choice([2, 3, 5])
        moments = itertools.accumulate(self.expovariate(rate) for _ in range(count))
        return {"count": count, "arrivals": {"at": [ms(1000 * moment) for moment in moments]}}
