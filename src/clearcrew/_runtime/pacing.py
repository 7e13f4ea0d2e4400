"""When the next call may go to a model that has refused some. It is given the time, and does no I/O.

A provider does not say what kind of limit it has, so calls go in **bursts**: one call, then more and more,
until one is refused. The pause that follows depends on what the burst showed:

- It got about as many calls through as any has. The limit is a window, so wait for the next one.
- It got far fewer through. The limit refills steadily, so wait until a few calls can go together.
- It got none through. The pause was too short, so try one call again, a little later each time.
- It was refused with as many calls in flight as the last one. Keep to that many for a while.

No pause is shorter than the provider's own hint.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

_MINUTE = 60.0
_USUAL_LENGTHS = 1.05, 60.25  # of a window, and a little for the first call's way to the provider
_SHORTEST_PAUSE = 0.02
_FIRST_GUESS = 0.25
_USUAL_LATENCY = 0.03
_GROWTH = 1.3  # of the pause, after each call that came too early
_FULL = 0.6  # of the most calls that a window has taken
_SMALL_BURSTS = 6  # a sliding window opens in parts too, if its calls were spread out
_GROUP = 10  # calls to send together under a limit that refills steadily, of which the last is refused
_LONGEST_GATHERING = 30.0  # seconds to wait for such a group
_FORGET_AFTER = 2 * _MINUTE


@dataclass(slots=True)
class _Burst:
    began: float
    accepted: int = 0  # admitted, and not refused so far
    peak: int = 0  # the most in flight, as seen by a call that was accepted
    level: float = math.inf  # the fewest in flight, as seen by a call that was refused
    refused_at: float | None = None
    is_hinted: bool = False


@dataclass(slots=True, eq=False)
class Permit:
    """The right to send one request."""

    burst: _Burst
    issued: float
    number: int | None = None  # how many requests were sent before it

    @property
    def is_sent(self) -> bool:
        return self.number is not None


class Pacer:
    def __init__(self, now: float) -> None:
        self.hinted_until = self.paused_until = 0.0
        self._issued = self._sent = self._ended = 0
        self._forget(now)

    def _forget(self, now: float) -> None:
        self._burst = _Burst(now)
        self._last_refusal: float | None = None
        self._is_planned = False
        self._unproven: deque[Permit] = deque()  # sent so lately that a refusal may be on its way
        self._latency = 0.0  # of a refusal
        self._window = _Window()
        self._ceiling = _Ceiling()
        self._longest_guess = _MINUTE

    def delay(self, now: float, waiting: int) -> float:
        """0 if a call may go now, and else the seconds after which to ask again, unless a call ends sooner."""
        burst = self._burst
        if self._last_refusal is None:
            if now - burst.began > _MINUTE:
                self._burst = _Burst(now)
            return 0
        if now > max(self._last_refusal, self.paused_until) + _FORGET_AFTER:
            self._forget(now)
            return 0
        if burst.refused_at is not None:
            if not self._is_planned:
                if (left := burst.refused_at + self._proof_time - now) > 0:
                    return left  # until the refusals of the same burst are in
                self._plan(burst, burst.refused_at, waiting)
            if now < self.paused_until:
                return self.paused_until - now
        if self._issued >= self._ceiling.calls and now < self._ceiling.until:
            return self._ceiling.until - now
        return 0 if burst.refused_at is not None else self._ramp_delay(now)

    @property
    def in_flight(self) -> int:
        return self._sent - self._ended

    @property
    def is_paused(self) -> bool:
        return self._burst.refused_at is not None

    def is_idle(self, now: float) -> bool:
        return not self._issued and now > max(self._last_refusal or 0, self.paused_until) + _FORGET_AFTER

    @property
    def _proof_time(self) -> float:
        """A refusal comes at once, so a call that has had none by now was accepted, however slow its reply."""
        return min(max(2 * self._latency, _SHORTEST_PAUSE), 1.0)

    def _ramp_delay(self, now: float) -> float:
        while self._unproven and self._unproven[0].issued + self._proof_time <= now:
            self._burst.peak = max(self._burst.peak, self._ahead_of(self._unproven.popleft()) + 1)
        proven = self._burst.accepted - len(self._unproven)
        # Double each time, but go one by one near the point where a refusal is expected.
        short = self._window.expected - proven
        room = min(proven, short // 2) if short > 0 else -short // 3
        if self._issued >= self._ceiling.calls:
            room = min(room, self._issued - int(self._ceiling.calls) - len(self._unproven))
        if len(self._unproven) < max(room, 1):
            return 0
        return self._unproven[0].issued + self._proof_time - now

    def issue(self, now: float) -> Permit:
        """Call this only when `delay` is 0."""
        if self._burst.refused_at is not None:
            self._burst, self._is_planned = _Burst(now), False
            self._unproven.clear()
        permit = Permit(self._burst, now)
        self._issued += 1
        self._burst.accepted += 1
        if self._last_refusal is not None:
            self._unproven.append(permit)
        return permit

    def is_valid(self, permit: Permit) -> bool:
        """False if a call has been refused since the permit was issued."""
        return permit.burst.refused_at is None and not self.is_paused

    def note_sent(self, permit: Permit) -> None:
        permit.number = self._sent
        self._sent += 1

    def note_refused(self, permit: Permit, now: float, hint: float | None, longest_guess: float) -> None:
        burst = self._burst
        level = self._ahead_of(permit)
        self._release(permit)
        permit.burst.accepted -= 1
        if permit.burst is burst or self._last_refusal is None:
            if burst.refused_at is None:
                burst.refused_at, self._latency = now, now - permit.issued
            burst.level = min(burst.level, level)
        elif hint and burst.refused_at is None:  # without a hint, an earlier burst's refusal is old news
            burst.refused_at = now
        self._last_refusal, self._longest_guess = now, max(longest_guess, _FIRST_GUESS)
        if hint is not None:
            burst.is_hinted = True
            self.hinted_until = max(self.hinted_until, now + hint)
            self.paused_until = max(self.paused_until, self.hinted_until)

    def note_ended(self, permit: Permit) -> None:
        """The call ended in any other way than a refusal, or was never sent."""
        self._release(permit)
        if not permit.is_sent:
            permit.burst.accepted -= 1

    def _ahead_of(self, permit: Permit) -> int:
        """The earlier requests that are still in flight, if all that have ended were earlier."""
        return max((permit.number or 0) - self._ended, 0)

    def _release(self, permit: Permit) -> None:
        self._issued -= 1
        self._ended += permit.is_sent
        if permit in self._unproven:
            self._unproven.remove(permit)

    def _plan(self, burst: _Burst, refused_at: float, waiting: int) -> None:
        self._is_planned = True
        if not self._window.expected:  # the first refusals came in a crowd, and queued behind each other
            self._latency = min(self._latency, _USUAL_LATENCY)
        self._ceiling.learn(burst, refused_at, max(self.hinted_until - refused_at, _FIRST_GUESS))
        if self._ceiling.is_sure:
            if burst.accepted > 0:
                self._window.restart(burst.began)
            return
        guess = self._window.next_try(burst, refused_at, waiting + self.in_flight)
        self.paused_until = max(self.hinted_until, min(guess, refused_at + self._longest_guess))


class _Ceiling:
    """A limit on calls at once. It is lifted after a time, longer each time, to see whether it still holds."""

    def __init__(self) -> None:
        self.calls = math.inf
        self.until = 0.0
        self._level = math.inf
        self._repeats = 0
        self._needed = 1
        self._hold = 0.0

    @property
    def is_sure(self) -> bool:
        return self._repeats > self._needed

    def learn(self, burst: _Burst, now: float, pause: float) -> None:
        at_peak = burst.level >= max(burst.peak, 1)
        self._repeats = self._repeats + 1 if at_peak and burst.level == self._level else 0
        self._level = burst.level if at_peak else math.inf
        if self._repeats >= self._needed:
            self._hold = min(max(4 * self._hold, 4 * pause), _MINUTE)
            self.calls, self.until = burst.level, now + self._hold
            return
        if (
            self.calls < math.inf and not self.calls <= burst.level <= self.calls + 1
        ):  # it was a coincidence, so ask for more proof next time
            self._needed *= 4
        self.calls, self._hold = math.inf, 0.0


class _Window:
    """What is known of a limit on calls or tokens in a time."""

    def __init__(self) -> None:
        self.expected = 0  # calls that the next burst should get through
        self._opened = -math.inf  # when the current window took its first call
        self._taken = self._capacity = 0
        self._length = 0.0  # a guess, tried a little shorter each time that it proves long enough
        self._trim = 0.0
        self._first_guess = _FIRST_GUESS  # halved whenever it is enough, as where refusals are scattered
        self._step = 0.0  # the pause after a call that came too early
        self._early_tries = 0  # bursts in a row that got nothing through
        self._last_early_try = 0.0
        self._small_to_allow = 0  # bursts that may get few calls through before a steady refill is assumed
        self._refill: _Refill | None = None

    def next_try(self, burst: _Burst, now: float, waiting: int) -> float:
        """When to send again, after a burst that was refused at `now`."""
        if burst.accepted <= 0:
            return self._after_early_try(burst, now)
        early_tries = self._early_tries
        self._count(burst, now)
        self._step = _SHORTEST_PAUSE if burst.is_hinted else self._first_step()
        if self._refill and self._refill.bursts:
            self.expected = max(min(_GROUP, 2 * burst.accepted, waiting, self._capacity - 1), 1)
            self._step = max(self._step, self._refill.seconds_each)
            return now + min(self.expected * self._refill.seconds_each, _LONGEST_GATHERING)
        self.expected = burst.accepted
        # Where refused calls count too, the early tries have taken the rest of this window.
        is_used_up = self._is_full or self._taken + early_tries >= self._capacity
        if is_used_up and not burst.is_hinted:
            return max(self._opened + self._length, now + self._step)
        return now + self._step

    def restart(self, now: float) -> None:
        """Forget the timing, after a burst that something else has ended."""
        self._opened, self._taken, self._length = now, 0, 0.0
        self._early_tries, self._refill = 0, None

    def _count(self, burst: _Burst, now: float) -> None:
        is_first = not self._capacity
        if self._refill and not self._refill.add(burst.accepted, now):
            self._capacity = burst.accepted
            self.restart(burst.began)
        elif not self._refill and (self._is_full or 0 < self._length < burst.began - self._opened):
            self._open(burst.began)
        self._early_tries = 0
        self._taken += burst.accepted
        self._capacity = max(self._capacity, burst.accepted)

        if self._refill:
            if self._refill.bursts == 1 and self._taken >= self._capacity:  # one window, in two parts
                self._refill = None
        elif burst.accepted >= _FULL * self._capacity:
            self._small_to_allow = 0 if is_first else _SMALL_BURSTS
        elif self._small_to_allow:
            self._small_to_allow -= 1
        else:
            self._refill = _Refill(now)

    @property
    def _is_full(self) -> bool:
        return self._taken >= _FULL * self._capacity

    def _first_step(self) -> float:
        step = self._length * min(self._trim, 0.05) if self._length else self._first_guess
        return max(step, _SHORTEST_PAUSE)

    def _after_early_try(self, burst: _Burst, now: float) -> float:
        first = _SHORTEST_PAUSE if burst.is_hinted else _FIRST_GUESS
        self._step = min(self._step * _GROWTH, _MINUTE) or first
        self._early_tries, self._last_early_try = self._early_tries + 1, burst.began
        likely_ends = (self._opened + length for length in (self._length, *_USUAL_LENGTHS))
        return min([now + self._step, *(end for end in likely_ends if end > now + _SHORTEST_PAUSE)])

    def _open(self, now: float) -> None:
        """The time since the last window opened was long enough, and that to an early try was not."""
        enough = now - self._opened
        self._opened, self._taken = now, 0
        if not self._capacity:
            return
        if not self._early_tries:
            self._first_guess /= 2
            self._trim = min(2 * self._trim or 0.25, 0.5)
            self._length = min(self._length, enough) * (1 - self._trim)
        elif any(usual <= enough < usual * 1.02 for usual in _USUAL_LENGTHS):
            self._length, self._trim = enough, 0.001
        else:
            doubt = now - self._last_early_try
            self._length, self._trim = enough - doubt / 2, max(doubt / enough / 4, 0.005)


class _Refill:
    """The rate at which a limit lets calls through, measured from one refusal to the next."""

    def __init__(self, now: float) -> None:
        self.bursts = 0
        self._since = now
        self._seconds = self._calls = 0.0
        self._least_rate = 0.0
        self._singles = 0

    @property
    def seconds_each(self) -> float:
        return self._seconds / self._calls

    def add(self, calls: int, now: float) -> bool:
        """False if a much longer pause let no more calls through, so that the limit is a window after all."""
        seconds, self._since = max(now - self._since, _SHORTEST_PAUSE), now
        self.bursts += 1
        self._seconds, self._calls = self._seconds / 2 + seconds, self._calls / 2 + calls
        self._singles = self._singles + 1 if calls == 1 else 0
        # Each count is true to within one call, so it bounds the rate from both sides.
        is_steady = (calls + 1) / seconds > self._least_rate and self._singles < 5
        self._least_rate = max(self._least_rate * 0.9, (calls - 1) / seconds)
        return is_steady
