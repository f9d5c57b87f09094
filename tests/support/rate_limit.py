"""A provider's rate limit, as a token bucket."""


class Bucket:
    def __init__(self, rate, size):
        self.rate, self.size, self.tokens, self.filled_at = rate, size, size, None

    def wait(self, now):
        """0 if the call may go through."""
        self.tokens = min(self.size, self.tokens + (now - (self.filled_at or now)) * self.rate)
        self.filled_at = now
        if self.tokens < 1:
            return (1 - self.tokens) / self.rate
        self.tokens -= 1
        return 0
