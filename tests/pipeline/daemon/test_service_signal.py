from pipeline.config.signals import SignalSettings
from pipeline.daemon.signals import UNKNOWN_SERVICE, LiveSignals


def test_health_says_while_an_unknown_service_state_keeps_left_on_board_off():
    signals = LiveSignals(SignalSettings(in_service={"topic": "service"}), lambda _: None)
    assert signals.warnings([]) == [UNKNOWN_SERVICE]
    signals.on_message("service", b"false", retained=True)
    assert signals.warnings([]) == []
    signals.on_message("service", b"garbled", retained=False)
    malformed, unknown = signals.warnings([])
    assert ("'garbled' is none of" in malformed, unknown) == (True, UNKNOWN_SERVICE)
    assert LiveSignals(SignalSettings(), lambda _: None).warnings([]) == []
