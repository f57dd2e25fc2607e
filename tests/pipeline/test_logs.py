import logging

from pipeline import logs


def record(line, message="lost"):
    return logging.LogRecord("pipeline", logging.WARNING, "feed.py", line, message, None, None)


def test_one_place_cannot_flood_the_log_or_silence_another(monkeypatch):
    limit = logs.RepeatLimit()
    assert sum(limit.filter(record(1)) for _ in range(1000)) == logs.MAX_REPEATS
    assert limit.filter(record(2))
    monkeypatch.setattr(logs, "PERIOD_S", -1)
    assert limit.filter(record(1))


def test_every_line_for_the_journal_has_its_priority():
    assert logs.JournalFormatter().format(record(1, "one\ntwo")) == "<4>one\n<4>two"
