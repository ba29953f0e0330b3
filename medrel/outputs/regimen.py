"""What a patient takes of one ingredient, as their history unfolds."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from medrel.outputs.findings import Findings
from medrel.outputs.history import Dose, Step, steps
from medrel.outputs.table_records import joined

_RANKS = {"active": 2, "stopped": 2, "not_taken": 2, "past": 1, "allergy": 1, "proposed": 1}
_ENDED = ("stopped", "not_taken")
_LOCAL = ("topical", "ophthalmic", "otic")


@dataclass(eq=False)
class Order:
    """One product at one dose. A patient may have several with the same ingredient."""

    latest: Step
    prescribed: Step
    """The latest mention that says how it is taken."""
    dosed: Step | None
    """The latest that states a dose."""
    route: str | None


class Regimen:
    """The later mention counts, unless it is about another product with the same ingredient."""

    def __init__(self) -> None:
        self.orders: list[Order] = []
        """Those in force, with the one last mentioned at the end."""
        self.deciding: Step | None = None
        """The mention that gives the status."""
        self._last_orders: list[Order] = []

    @property
    def status(self) -> str | None:
        return self.deciding.status if self.deciding else None

    def add(self, step: Step) -> None:
        last = self.deciding
        if step.status == "active":
            if step.is_aside and last and last.status in _ENDED and last.note_id == step.note_id:
                return
            self._take(step)
        elif step.status in _ENDED:
            self.orders = [order for order in self.orders if self._outlasts(order, step)]
        if self.orders:
            self.deciding, self._last_orders = self.orders[-1].latest, self.orders
        # "Has tried" does not undo "has stopped".
        elif _RANKS.get(step.status or "", 0) >= _RANKS.get(self.status or "", 0):
            self.deciding = step

    def dose(self) -> tuple[Dose, date | None]:
        """The last dose and its date. A cream does not count beside tablets."""
        orders = [o for o in self._last_orders if o.route not in _LOCAL] or self._last_orders
        dosed = [order.dosed for order in orders if order.dosed]
        if not dosed:
            return Dose(), None
        doses, day = [step.dose for step in dosed], max(step.day for step in dosed)
        if len(orders) > 1:  # No one order's amount is the day's, and a sum could count one twice.
            as_needed = {dose.as_needed for dose in doses}
            times = (time for dose in doses for time in (dose.frequency or "").split("; ") if time)
            doses[0] = Dose(
                as_needed=False if False in as_needed else all(as_needed) or None,
                frequency=joined(dict.fromkeys(times)),
            )
        return doses[0], date.fromisoformat(day)

    def course_end(self) -> date | None:
        """When all that is in force runs out, unless a note shows it in use after that."""
        ends = [order.prescribed.course_end or "" for order in self.orders]
        if ends and all(end >= o.latest.day for end, o in zip(ends, self.orders, strict=True)):
            return date.fromisoformat(max(ends))
        return None

    def _take(self, step: Step) -> None:
        # A restart with no dose takes up the last one.
        before = self.orders or [o for o in self._last_orders if not _is_beside(o, step)][-1:]
        same = [order for order in before if not _is_beside(order, step)]
        own = [order for order in same if _is_about(order, step)]
        # "Increase to 40 mg" has no daily dose, yet ends the last one. "Continue 20 mg" does not.
        known = own[0].dosed.dose_terms if len(own) == 1 and own[0].dosed else []
        is_new = not set(known) >= set(step.dose_terms) or step.dose.daily_dose is not None
        kept = own if own and not is_new else [Order(step, step, step if is_new else None, None)]
        route = own[-1].route if len(own) == 1 else None
        for order in kept:
            order.latest = step
            if len(kept) == 1:
                order.route = route if step.route in (None, "systemic") and route else step.route
                order.prescribed = step if step.has_dosing else order.prescribed
        self.orders = [order for order in before if order not in same] + kept

    def _outlasts(self, order: Order, stop: Step) -> bool:
        """Whether a stop is of something else: the cream, the old salt, the combination."""
        routes = {order.route, stop.route}
        if _sites_differ(order.route, stop.route) or len(routes - {None, "systemic"}) == 2:
            return True
        latest = order.latest
        is_current = latest.note_id == stop.note_id
        is_ordered = is_current and latest.is_ordered
        if not _products_differ(order.prescribed, stop):
            is_switch = is_ordered and latest.sentence == stop.sentence
            return is_switch and latest.words.lower() != stop.words.lower() and bool(latest.variant)
        is_single = len(latest.ingredients) < len(stop.ingredients) and order.prescribed.amount
        return (
            is_ordered
            or bool(is_current and is_single)
            or any(not _products_differ(other.prescribed, stop) for other in self.orders)
        )


def regimens(findings: Findings, day: date) -> dict[str, Regimen]:
    """What one note leaves of each ingredient, or of each name that has none."""
    found: dict[str, Regimen] = defaultdict(Regimen)
    for step in steps(findings, day):
        for key in step.keys:
            found[key].add(step)
    return found


def _is_about(order: Order, step: Step) -> bool:
    """Whether a mention is of an order's product, or only names one of its ingredients."""
    named, held = set(step.ingredients), set(order.prescribed.ingredients)
    return named == held or (named < held and not step.has_dosing and not step.is_ordered)


def _is_beside(order: Order, step: Step) -> bool:
    """Whether an active mention leaves an order as it is."""
    if _sites_differ(order.route, step.route):
        return True
    if order.latest.note_id != step.note_id:
        return False
    return step.is_extra or (order.prescribed.has_dosing and not _is_about(order, step))


def _sites_differ(one: str | None, other: str | None) -> bool:
    return bool(one and other) and one != other and (one in _LOCAL or other in _LOCAL)


def _products_differ(one: Step, other: Step) -> bool:
    return (
        one.ingredients != other.ingredients
        or bool(one.variant and other.variant and set(one.variant).isdisjoint(other.variant))
        or bool(one.amount and other.amount and one.amount != other.amount)
    )
