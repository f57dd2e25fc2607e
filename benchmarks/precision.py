"""Detectors in 32 bits, as on a bus's computer. OpenVINO takes bf16 where the processor has it."""

import sys

RUN_IN_32_BITS = sys.executable, "-m", "benchmarks.precision", "run", "--config"


def use_32_bits():
    """For every model that this process compiles, a peer's too."""
    import openvino

    compile_model = openvino.Core.compile_model

    def in_32_bits(core, model, device_name=None, config=None):
        return compile_model(core, model, device_name, {**(config or {}), "INFERENCE_PRECISION_HINT": "f32"})

    openvino.Core.compile_model = in_32_bits


if __name__ == "__main__":
    from pipeline import cli

    use_32_bits()
    cli.main()
