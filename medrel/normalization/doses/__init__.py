"""From the words of a prescription to its daily dose, schedule, route and duration."""

from medrel.normalization.doses.mentions import prescription
from medrel.normalization.doses.records import Prescription, Quantity, Route, Schedule

__all__ = ["Prescription", "Quantity", "Route", "Schedule", "prescription"]
