"""Confidence and thresholds follow the sorter's own record."""

import random

import pytest

from mailsorter.learning.example import Outcome
from mailsorter.learning.record import Record


def record_of(truth, precision=0.95):
    """`truth` turns a score into the real chance of being right."""
    chance, record = random.Random(0), Record(precision)
    for number in range(3000):
        score = 1 - 0.6 * chance.random() ** 4
        label = f"folder {number % 40}"
        actual = label if chance.random() < truth(score) else "another"
        record.add(Outcome(str(number), label, score, actual, False, number))
    return record


def test_confidence_is_the_score_if_that_is_honest_and_lower_if_it_boasts():
    assert record_of(lambda score: score).confidence(0.9) == pytest.approx(0.9, abs=0.04)
    assert record_of(lambda score: score**3).confidence(0.9) == pytest.approx(0.73, abs=0.07)


@pytest.mark.parametrize("precision", [0.9, 0.95, 0.99])
def test_what_passes_the_threshold_meets_the_precision(precision):
    record, chance = record_of(lambda score: score**2, precision), random.Random(1)
    scores = [1 - 0.6 * chance.random() ** 4 for _ in range(5000)]
    filed = [score**2 for score in scores if record.confidence(score) >= record.threshold]
    assert len(filed) > 1000
    assert sum(filed) / len(filed) >= precision - 0.002  # A record this long has that much noise.


def test_sure_cases_do_not_pay_for_coin_flips():
    assert record_of(lambda score: 1).threshold > 0.69


def test_a_changed_precision_applies_to_a_saved_record_at_once():
    record = record_of(lambda score: score**2, 0.9)
    assert Record(0.99, record.dump()).threshold > 0.95 > record.threshold


def test_with_no_word_on_filed_mail_each_filing_must_meet_the_precision_by_itself():
    record = record_of(lambda score: 1)
    for number in range(150):
        record.add(Outcome(f"held {number}", "A", 0.3, "AB"[number % 2], False, 4000))
    assert record.threshold >= 0.95
    for number in range(30):
        record.add(Outcome(f"opened {number}", "A", 0.99, "A", True, 5000))
    assert record.threshold < 0.8
