"""`cabinsight models`."""

from pipeline.cli.options import ConfigFiles, set_up


def models(config_files: ConfigFiles = None) -> None:
    """Download and convert the configured models ahead of time, for a vehicle without internet."""
    from detectors.weights import models_folder
    from pipeline.captions.fetch import fetch_captioner
    from pipeline.inference.opening import open_detector

    config = set_up(config_files, captions=True)
    detector = open_detector(config.detector, patient=True)
    print(f"Detector: {detector.model} runs on {detector.device}; models are kept in {models_folder()}")
    print(f"Captioner: {fetch_captioner(config.captioner)}")
