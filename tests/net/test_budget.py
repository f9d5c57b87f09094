"""--max-calls holds however many pools draw on it."""

import threading
import time

from prompt_regress.net.client import Budget, Limit
from prompt_regress.net.pool import Pool


class SlowBudget(Budget):
    """A budget that lets other threads run between its being read and written."""

    @property
    def spent(self):
        spent = self._spent
        time.sleep(0.001)
        return spent

    @spent.setter
    def spent(self, value):
        self._spent = value


class CountingApi:
    def __init__(self):
        self.secrets, self.sent = [], []

    def send(self, request):
        self.sent.append(request)
        return request


def test_pools_that_run_at_once_never_exceed_the_budget():
    api, budget = CountingApi(), SlowBudget()
    budget.max_calls = Limit(10, "--max-calls 10")
    arguments = (list(range(20)), lambda position, reply: None, lambda: None)
    threads = [threading.Thread(target=Pool(api, 2, 0, budget, lambda *_: 0).run, args=arguments) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(api.sent) == 10
